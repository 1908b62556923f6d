// Package generated turns rows into the files of an Iceberg table: those of the demo, and read-only tables whose
// files last a short while.
package generated

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// A table's files go in the folder of the period in which it was made, and are served during that
	// period only. They stay for one more, for the queries that are still reading them.
	period       = 10 * time.Minute
	cachedTables = 1000
)

// The nested types. Their elements, keys and values are strings.
const (
	List = "list"
	Map  = "map"
)

// firstWord is a table's name without its arguments.
var firstWord = regexp.MustCompile(`^\w*`)

// Store is safe for concurrent use, also by several servers.
type Store struct {
	files  *files.Store
	now    func() time.Time
	made   *lru.Cache[string, *metafile.File]
	making singleflight.Group
}

// New returns a store that keeps its files in the warehouse.
func New(fs *files.Store, now func() time.Time) *Store {
	return &Store{files: fs, now: now, made: lru.New[string](cachedTables, func(*metafile.File) int { return 1 })}
}

func (s *Store) root() string { return s.files.Warehouse() + "/state-tables" }

func (s *Store) currentPeriod() int64 { return s.now().Unix() / int64(period.Seconds()) }

// Table returns a table that holds the rows. The same rows get the same files for a while.
func (s *Store) Table(
	ctx context.Context, name string, columns []catalog.StateColumn, rows []catalog.StateRow,
) (*metafile.File, error) {
	records, err := json.Marshal(asRecords(columns, rows))
	if err != nil {
		return nil, err
	}
	current := s.currentPeriod()
	key := fmt.Sprintf("%d %x %s", current, sha256.Sum256(records), name)
	made, err, _ := s.making.Do(key, func() (any, error) {
		if file, ok := s.made.Get(key); ok {
			// Any server may have removed it.
			if exists, err := s.files.Exists(context.WithoutCancel(ctx), file.Location); exists || err != nil {
				return file, err
			}
		}
		folder := fmt.Sprintf("%s/%d/%s-%s", s.root(), current, firstWord.FindString(name), rand.Text())
		t := table{name: name, folder: folder, time: s.now(), files: map[string][]byte{}}
		if err := t.fill(columns, records, len(rows)); err != nil {
			return nil, err
		}
		file, err := t.write(context.WithoutCancel(ctx), s.files) // others may be waiting for it
		if err == nil {
			s.made.Set(key, file)
		}
		return file, err
	})
	if err != nil {
		return nil, err
	}
	return made.(*metafile.File), nil
}

// Sweep removes the files of tables that no server has handed out for a whole period.
func (s *Store) Sweep(ctx context.Context) error {
	oldest := s.currentPeriod() - 1
	return s.remove(ctx, func(made int64, _ string) bool { return made < oldest })
}

// Remove removes the files of the tables with a name, whatever their arguments. A query that is reading them fails.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.remove(ctx, func(_ int64, table string) bool { return firstWord.FindString(table) == name })
}

func (s *Store) remove(ctx context.Context, isChosen func(made int64, tableFolder string) bool) error {
	emptied := map[string]bool{}
	for file, err := range s.files.List(ctx, s.root()) {
		if err != nil {
			return err
		}
		folder, rest, _ := strings.Cut(file.Name, "/")
		table, name, _ := strings.Cut(rest, "/")
		// A user's table can be here too, if it was told to.
		if made, err := strconv.ParseInt(folder, 10, 64); err != nil || !isChosen(made, table) || !isOwn(name) {
			continue
		}
		if err := s.files.Remove(ctx, s.root()+"/"+file.Name); err != nil {
			return err
		}
		emptied[folder] = true
	}
	for folder := range emptied {
		if err := s.files.RemoveEmptyFolders(ctx, s.root()+"/"+folder); err != nil {
			return err
		}
	}
	return nil
}

// Source has the content of the tables of catalog.StateNamespace.
type Source interface {
	Names() []string
	Read(
		context.Context, catalog.Caller, catalog.Name, versioning.Revision,
	) ([]catalog.StateColumn, []catalog.StateRow, error)
}

// StateTables serves a Source as Iceberg tables. Their files need Sweep.
type StateTables struct {
	Source
	*Store
	Iceberg *iceberg.Service
}

// Load returns a table as it is at this moment, for a client that is on a revision.
func (s StateTables) Load(ctx context.Context, caller catalog.Caller, at iceberg.Target) (*iceberg.Loaded, error) {
	columns, rows, err := s.Read(ctx, caller, at.Name, at.Revision)
	if err != nil {
		return nil, err
	}
	file, err := s.Table(ctx, strings.ToLower(at.Name.Last()), columns, rows)
	if err != nil {
		return nil, err
	}
	loaded := &iceberg.Loaded{MetadataLocation: file.Location, Metadata: file.JSON, Folders: file.Folders()}
	return s.Iceberg.WithCredentials(ctx, caller, at, loaded)
}

package workdir

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// abandonedAfter is when a staging file no longer stands for a running job.
	abandonedAfter = 24 * time.Hour
	maxNameBytes   = 2000
	maxStoredName  = 120
)

// Everything is the list of folders that covers a whole directory.
var Everything = []string{""}

type fileKind int

const (
	data fileKind = iota
	// junk is what Hadoop leaves beside data, or an engine in a log. Nothing needs it, and it is never recorded.
	junk
	// staged files belong to a job that has not finished.
	staged
	// foreign files are an Iceberg table's metadata, which is never recorded or removed.
	foreign
)

var (
	stagingPath = regexp.MustCompile(`(?:^|/)((?:_temporary|__magic[^/]*|\.(?:hive|spark|trino)-staging[^/]*|` +
		`_(?:task_)?tmp\.[^/]*|_temp_[^/]*_\d{8}_\d{6}_\d{5}_\w{5})/|` +
		`(?:\.tmp\.(?:presto|trino)\.[^/]*|_tmp\.[^/]*|[^/]*\._COPYING_|\.[^/]*\.inprogress[^/]*)$)`)
	icebergName = regexp.MustCompile(
		`(?:^|/)metadata/(?:[^/]*\.metadata\.json[^/]*|snap-\d+-[^/]*\.avro|[0-9a-f-]{36}-m\d+\.avro)$`)
	junkName = regexp.MustCompile(`(?:^|/)(?:_SUCCESS|\.[^/]*\.crc|\.DS_Store)$`)
)

func (m *Manager) classify(name string) fileKind {
	if strings.Contains(name, "metadata/") && icebergName.MatchString(name) && !junkName.MatchString(name) {
		return foreign
	}
	switch m.Logs.Classify(name) {
	case OptionalInLog:
		return junk
	case FixedInLog, RewrittenInLog:
		return data
	}
	// Nearly every name is passed without a regular expression.
	if !strings.Contains("/"+name, "/_") && !strings.Contains("/"+name, "/.") && !strings.HasSuffix(name, "_") {
		return data
	}
	if stagingPath.MatchString(name) {
		return staged
	}
	if junkName.MatchString(name) {
		return junk
	}
	return data
}

// FileChange is a file that is not as the directory was last known to hold it.
type FileChange struct {
	// File is what a record of it would say. It is not Stored if it was deleted.
	File    hivetable.File
	Version string
	// IsNew tells an added file from a deleted or rewritten one.
	IsNew bool
	// IsStored means that the store has the file already, in another form than the directory has.
	IsStored bool
}

// Row returns what the database keeps of the file once the change is known.
func (c FileChange) Row() postgres.DirectoryFile {
	return postgres.DirectoryFile{Name: c.File.Name, Stored: c.File.Stored, Size: c.File.Size, Version: c.Version}
}

// Scan compares some folders of a directory with what they were last known to hold.
type Scan struct {
	dir     *postgres.Directory
	Known   map[string]postgres.DirectoryFile
	Changes map[string]FileChange
	// Busy holds the folders in which a job is staging files.
	Busy map[string]bool
	// Unkept is one of the files that a log's new commits name by an absolute path, which are not recorded, or "".
	Unkept string
	// placing holds what is there of the files that an update has yet to place or remove.
	placing map[string]files.Info
}

// Scan takes folders that are empty or end in a slash.
func (m *Manager) Scan(ctx context.Context, dir *postgres.Directory, folders []string) (*Scan, error) {
	s := &Scan{Known: map[string]postgres.DirectoryFile{}, Changes: map[string]FileChange{}, Busy: map[string]bool{}}
	s.dir, s.placing = dir, map[string]files.Info{}
	folders = outermost(folders)
	if len(folders) == 0 {
		return s, nil
	}
	known, err := m.DB.DirectoryFiles(ctx, dir.ID, folders)
	if err != nil {
		return nil, err
	}
	for _, file := range known {
		s.Known[file.Name] = file
		if !file.Pending && !IsLink(file) {
			s.Changes[file.Name] = FileChange{File: hivetable.File{Name: file.Name}} // until the listing shows it
		}
	}
	var mu sync.Mutex
	return s, parallel.Each(ctx, ParallelFiles, folders, func(ctx context.Context, folder string) error {
		for info, err := range m.Files.List(ctx, dir.Path+"/"+folder) {
			if err == nil {
				info.Name = folder + info.Name
				mu.Lock()
				if known, isKnown := s.Known[info.Name]; isKnown && !IsLink(known) || !m.isLocal(dir, info.Name) {
					err = s.see(info, m.classify(info.Name))
				}
				mu.Unlock()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Scan) see(info files.Info, kind fileKind) error {
	known, isKnown := s.Known[info.Name]
	switch {
	case kind == staged && time.Since(info.Modified) < abandonedAfter:
		stagingStart := stagingPath.FindStringSubmatchIndex(info.Name)[2]
		s.Busy[info.Name[:stagingStart]] = true
	case kind != data:
	case known.Pending:
		s.placing[info.Name] = info
	case !utf8.ValidString(info.Name) || len(info.Name) > maxNameBytes:
		return catalog.Invalidf(
			"the file %.300q in %s cannot be recorded: its path must be UTF-8, and at most %d bytes",
			info.Name, s.dir.Path, maxNameBytes)
	// A linked directory's commits have other sizes than the stored ones.
	case isKnown && (known.Size == info.Size || s.dir.IsLinked) && known.Version == info.Version:
		delete(s.Changes, info.Name)
	default:
		s.noteWritten(info, !isKnown)
	}
	return nil
}

// isStaging reports whether a job is staging files in a folder or around it.
func (s *Scan) isStaging(folder string) bool {
	for busy := range s.Busy {
		if strings.HasPrefix(folder, busy) || strings.HasPrefix(busy, folder) {
			return true
		}
	}
	return false
}

// noteWritten notes a new or rewritten file. Its stored name is the same at every try to record one version of it,
// which lets the next access recognise a commit that landed just before a crash. That name keeps the extension,
// which tells the compression.
func (s *Scan) noteWritten(info files.Info, isNew bool) {
	hash := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s\x00%d\x00%s", s.dir.ID, info.Name, info.Size, info.Version))
	base := path.Base(info.Name)
	stored := fmt.Sprintf("%x-%s", hash[:12], strings.ToValidUTF8(base[max(len(base)-maxStoredName, 0):], ""))
	file := hivetable.File{Name: info.Name, Stored: stored, Size: info.Size}
	s.Changes[info.Name] = FileChange{File: file, Version: info.Version, IsNew: isNew}
}

// outermost returns the folders that lie in no other of them.
func outermost(folders []string) (kept []string) {
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if len(kept) == 0 || !strings.HasPrefix(folder, kept[len(kept)-1]) {
			kept = append(kept, folder)
		}
	}
	return kept
}

// IsRewrite tells a rewritten file from an added or deleted one.
func (c FileChange) IsRewrite() bool { return !c.IsNew && c.File.Stored != "" }

// Has reports whether a file is in the directory.
func (s *Scan) Has(name string) bool {
	if own, changed := s.Changes[name]; changed {
		return own.File.Stored != ""
	}
	known, isKnown := s.Known[name]
	return isKnown && !known.Pending
}

// written returns the files that are new or rewritten, and not stored yet.
func (s *Scan) written() (written []hivetable.File) {
	for _, own := range s.Changes {
		if own.File.Stored != "" && !own.IsStored {
			written = append(written, own.File)
		}
	}
	return written
}

// bytes returns the size of all that is in the directory.
func (s *Scan) bytes() (total int64) {
	for name, row := range s.Known {
		if _, changed := s.Changes[name]; !changed && !IsLink(row) {
			total += row.Size
		}
	}
	for _, own := range s.Changes {
		total += own.File.Size
	}
	return total
}

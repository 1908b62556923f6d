package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const (
	maxTablesPerCommit = 1000
	parallelFiles      = 16
)

// Change asks for updates to one table or view, if its requirements hold. Both are JSON arrays.
type Change struct {
	catalog.Address
	Requirements, Updates json.RawMessage
}

// Commit changes a table or view, or creates a table that was staged.
func (s *Service) Commit(ctx context.Context, caller catalog.Caller, kind catalog.Kind, c Change) (*Loaded, error) {
	if kind == catalog.View {
		return s.commitView(ctx, caller, c)
	}
	commits, err := parseChanges([]Change{c})
	if err != nil {
		return nil, err
	}
	caller.BringsFiles = bringsFiles(commits)
	at := Target{Address: c.Address, Kind: kind}
	loaded, err := s.write(ctx, caller, at, func(ctx context.Context, w *catalog.Writer) (*metafile.File, error) {
		results, err := s.commit(ctx, w, commits)
		if err != nil {
			return nil, err
		}
		return results[0], nil
	})
	if err == nil && s.EndStatement(ctx, commits[0].ended) {
		// An engine that caches the table must learn of the compaction, or its next statement has it undone.
		if compacted, err := s.Load(ctx, caller, at, LoadOptions{}); err == nil {
			return compacted, nil
		}
	}
	return loaded, err
}

// CommitTables changes several tables of one branch in one commit.
func (s *Service) CommitTables(ctx context.Context, caller catalog.Caller, changes []Change) error {
	if len(changes) == 0 || len(changes) > maxTablesPerCommit {
		return catalog.Invalidf("a transaction changes %d tables, and must change 1 to %d",
			len(changes), maxTablesPerCommit)
	}
	addresses := make([]catalog.Address, len(changes))
	for i, change := range changes {
		if err := SameBranch(changes[0].Address, change.Address); err != nil {
			return err
		}
		addresses[i] = change.Address
	}
	commits, err := parseChanges(changes)
	if err != nil {
		return err
	}
	release, err := s.lock(ctx, addresses...)
	if err != nil {
		return err
	}
	release = sync.OnceFunc(release)
	defer release()
	caller.BringsFiles = bringsFiles(commits)
	revision := changes[0].Revision
	err = s.config.Catalog.WriteOnce(ctx, caller, revision, func(ctx context.Context, w *catalog.Writer) error {
		_, err := s.commit(ctx, w, commits)
		return err
	})
	release()
	for i := 0; i < len(commits) && err == nil; i++ {
		s.EndStatement(ctx, commits[i].ended)
	}
	return err
}

// bringsFiles leaves out other requests, which a client may well send twice and mean twice.
func bringsFiles(commits []tableCommit) bool {
	return slices.ContainsFunc(commits, tableCommit.AddsFiles)
}

// SameBranch refuses two addresses of one request that are on different revisions.
func SameBranch(a, b catalog.Address) error {
	if !strings.EqualFold(a.Revision.String(), b.Revision.String()) {
		return catalog.Invalidf("one request changes one branch, but %s is on %q and %s is on %q",
			a.Name, a.Revision, b.Name, b.Revision)
	}
	return nil
}

type tableCommit struct {
	*metadata.TableCommit
	name catalog.Name
	// ended is filled in as the commit is applied.
	ended *Statement
}

func parseChanges(changes []Change) ([]tableCommit, error) {
	commits := make([]tableCommit, len(changes))
	for i, change := range changes {
		commit, err := metadata.ParseTableCommit(change.Requirements, change.Updates)
		if err != nil {
			return nil, err
		}
		commits[i] = tableCommit{commit, change.Name, &Statement{}}
	}
	return commits, nil
}

// commit applies the changes in order and returns each one's resulting file. It writes files only
// once every change has passed.
func (s *Service) commit(ctx context.Context, w *catalog.Writer, commits []tableCommit) ([]*metafile.File, error) {
	if current, err := s.alreadyLanded(ctx, w, commits); current != nil || err != nil {
		return current, err
	}
	results := make([]*metafile.File, len(commits))
	unwritten := map[string]*metafile.File{}
	for i, commit := range commits {
		var err error
		results[i], err = s.apply(ctx, w, commit, unwritten)
		if err != nil {
			return nil, err
		}
	}
	w.Describe(describeCommits(commits))
	files := slices.Collect(maps.Values(unwritten))
	if len(files) == 1 { // a goroutine would have to grow its stack
		return results, s.metadata.Write(ctx, files[0])
	}
	return results, parallel.Each(ctx, parallelFiles, files, s.metadata.Write)
}

// alreadyLanded recognises the retry of a request whose reply was lost, by its snapshots, and then
// returns the tables as they are now. Refusing it would make the client delete live files.
func (s *Service) alreadyLanded(
	ctx context.Context, w *catalog.Writer, commits []tableCommit,
) ([]*metafile.File, error) {
	current := make([]*metafile.File, len(commits))
	var landed, pending []catalog.Name
	for i, commit := range commits {
		if len(commit.AddedSnapshots()) == 0 {
			continue
		}
		entry, err := w.Find(ctx, commit.name)
		if err == nil && metafile.IsIceberg(entry, catalog.Table) {
			current[i], err = s.metadata.Of(ctx, entry)
		}
		switch {
		case err != nil:
			return nil, err
		case current[i] != nil && commit.LandedIn(current[i].Table):
			landed = append(landed, commit.name)
		default:
			if err := s.checkNotLandedElsewhere(ctx, w, commit, entry); err != nil {
				return nil, err
			}
			pending = append(pending, commit.name)
		}
	}
	switch {
	case len(landed) == 0:
		return nil, nil
	case len(pending) > 0:
		return nil, catalog.Errorf(catalog.OutcomeUnknown,
			"nothing was changed now, but %s already has this request's snapshot and %s does not: "+
				"check both before deleting any file", landed[0], pending[0])
	}
	return current, nil
}

// checkNotLandedElsewhere keeps a retry from being refused because its table has been renamed since
// it landed, as in dbt's swap. named is the entry that has the name now, if any.
func (s *Service) checkNotLandedElsewhere(
	ctx context.Context, w *catalog.Writer, commit tableCommit, named *catalog.Entry,
) error {
	id := strings.ToLower(commit.UUID())
	if id == "" || named != nil && catalog.SharedID(named.ID) == id {
		return nil
	}
	entry, err := w.ByID(ctx, id)
	if err != nil || entry == nil || entry.Kind != catalog.Table {
		return err
	}
	file, err := s.metadata.Of(ctx, entry)
	if err != nil || !commit.LandedIn(file.Table) {
		return err
	}
	renamed := entry.Name.String()
	if !w.CanRead(entry.Kind, entry.Name) {
		renamed = "a table in another namespace"
	}
	return catalog.Errorf(catalog.OutcomeUnknown,
		"nothing was changed now, but %s has been renamed to %s, which already has this request's snapshot: "+
			"keep its files", commit.name, renamed)
}

// apply changes one entry, and adds its new file to unwritten.
func (s *Service) apply(
	ctx context.Context, w *catalog.Writer, commit tableCommit, unwritten map[string]*metafile.File,
) (*metafile.File, error) {
	entry, err := w.Find(ctx, commit.name)
	if err != nil {
		return nil, err
	}
	base := &metafile.File{}
	switch {
	case metafile.IsIceberg(entry, catalog.Table):
		base = unwritten[entry.MetadataLocation]
		if base == nil {
			base, err = s.metadata.Of(ctx, entry)
		}
	case commit.Creates():
		_, err = w.Vacancy(ctx, catalog.Table, commit.name)
	default:
		err = catalog.ErrMissing(catalog.Table, commit.name)
	}
	if err != nil {
		return nil, err
	}
	current := forStorage(base.Table)
	var file *metafile.File
	err = compact.ErrNoRebase
	if seen := compact.Rewind(current, commit.TableCommit); seen != current {
		file, err = s.nextFile(ctx, w, commit, base, seen)
	}
	if errors.Is(err, compact.ErrNoRebase) {
		file, err = s.nextFile(ctx, w, commit, base, current)
	}
	if err != nil || file == base {
		return base, err
	}
	if err := s.noteUsedStandIn(ctx, commit.AddedSnapshots()); err != nil {
		return nil, err
	}
	unwritten[file.Location] = file
	if entry == nil {
		return file, add(ctx, w, commit.name, file, false)
	}
	if file.Table.Location != current.Location {
		if err := s.noteFolder(ctx, commit.name, file, false); err != nil {
			return nil, err
		}
	}
	*commit.ended = statementOf(w, entry, file.Table, commit.AddedSnapshots())
	entry.MetadataLocation = file.Location
	return file, w.Put(ctx, *entry)
}

// nextFile applies a commit to the table that its writer has seen. It returns base if that changes nothing.
func (s *Service) nextFile(
	ctx context.Context, w *catalog.Writer, commit tableCommit, base *metafile.File, seen *metadata.Table,
) (*metafile.File, error) {
	table, err := commit.Apply(seen, base.Location, time.Now())
	if err != nil || table == seen {
		return base, err
	}
	file, err := s.metadata.NextTable(forStorage(table), base.Location)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(w.CheckWrite(catalog.Table, commit.name), s.checkLocations(ctx, w, commit.name, base, file))
	if err != nil {
		return nil, err
	}
	// It must see the properties as they were sent: file always has gc.enabled off.
	if slices.Contains(commit.Actions(), "remove-snapshots") {
		if err := checkSnapshotRemoval(commit.name, table); err != nil {
			return nil, err
		}
	}
	table, err = s.reconcile(ctx, commit.name, base, seen, file.Table)
	if err != nil || table == file.Table {
		return file, err
	}
	return s.metadata.NextTable(table, base.Location)
}

package gc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/versioning"
)

type eraser struct {
	*run
	table   *catalog.Entry
	scope   *scope
	exports []int64
	token   string
	// isClosed means that no old version can be read any more.
	isClosed bool
}

// Erase lists what keeps the rows that a table on main no longer has. If confirmed, it also deletes every file of the
// table but the data files that it has there now. One that was cut short can be run again.
func (s *Service) Erase(
	ctx context.Context, caller catalog.Caller, name catalog.Name, isConfirmed bool,
) (erasure client.Erasure, err error) {
	if err := caller.RequireAdmin("erase a table's history"); err != nil {
		return erasure, err
	}
	e := &eraser{token: rand.Text()}
	e.table, err = s.erasable(ctx, caller, name)
	if err == nil {
		e.scope, err = s.scopeOf(ctx, caller, e.table)
	}
	if err != nil {
		return erasure, err
	}
	erasure.Table = e.table.Name.String()
	erasure.Pins, e.exports, err = e.scope.references(ctx)
	if err != nil {
		return erasure, err
	}
	views := s.newHistoryViews(e.scope)
	err = views.catchUp(ctx)
	views.plan(func(kind, name, fate string) {
		erasure.Pins = append(erasure.Pins, client.Pin{Kind: kind, Name: name, Fate: fate})
	})
	if err != nil || !isConfirmed {
		return erasure, err
	}
	var failure error
	_, finished, err := s.start(ctx, caller, Report{Erases: erasure.Table}, func(r *run, ctx context.Context) error {
		e.run = r
		failure = inOrder(ctx,
			r.stage("checking the warehouse", e.claimWarehouse),
			r.stage("deleting exports", e.prepare),
			r.stage("rewriting the table", e.rewrite),
			r.stage("closing old versions", e.closeVersions),
			r.stage("reading what is retained", e.markRest),
			r.stage("deleting", e.deleteFiles))
		return failure
	}, nil)
	if err != nil {
		return erasure, err
	}
	erasure.Collection = new((<-finished).Collection())
	if e.isClosed {
		failure = errors.Join(failure, views.erase(context.WithoutCancel(ctx), caller))
	}
	return erasure, failure
}

func (s *Service) erasable(ctx context.Context, caller catalog.Caller, name catalog.Name) (*catalog.Entry, error) {
	main, err := s.config.Catalog.Read(ctx, caller, versioning.Revision{})
	if err != nil {
		return nil, err
	}
	entry, err := main.Get(ctx, catalog.Table, name)
	if err == nil {
		err = s.checkOwn(entry)
	}
	if err != nil {
		return nil, err
	}
	return entry, s.upkeepOf(entry).CheckErasable(ctx, entry)
}

// checkOwn refuses a table whose files Tarn cannot erase, or may not.
func (s *Service) checkOwn(entry *catalog.Entry) error {
	switch {
	case s.upkeepOf(entry) == nil:
		return catalog.Invalidf("%s is a %s table, and only %s tables can be erased",
			entry.Name, s.config.Formats.Of(entry).Facts().Title, strings.Join(s.erasableFormats, " and "))
	case entry.IsForeign:
		return catalog.Invalidf(
			"the files of %s are not Tarn's to delete: run `tarn table adopt %[1]s` first", entry.Name)
	}
	return nil
}

func (e *eraser) prepare(ctx context.Context) error {
	for _, id := range e.exports {
		_, err := e.config.Exports.Delete(ctx, e.caller, id, false)
		if err != nil && catalog.KindOf(err) != catalog.NoSuchExport {
			return fmt.Errorf("nothing is erased yet, because an export cannot be deleted: %w", err)
		}
	}
	for id, upkeep := range e.scope.upkeeps {
		if err := upkeep.ReleaseDropped(ctx, id); err != nil {
			return err
		}
	}
	return e.db.PutAuditEvent(ctx, audit.Event(e.caller, "erase", "table "+e.table.Name.String(), ""))
}

// rewrite rewrites the table on main, and gives every other branch that has it the same version.
func (e *eraser) rewrite(ctx context.Context) error {
	refs, err := e.allRefs(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		if refs[i].Kind != versioning.Branch {
			continue
		}
		rev, _ := versioning.ParseRevision(refs[i].Name) // it is a ref's name
		_, err = e.config.Catalog.Amend(ctx, e.caller, rev, func(ctx context.Context, w *catalog.Writer) error {
			return e.rewriteOn(ctx, w, i == 0)
		})
		err = unlessDeleted(err)
	}
	return err
}

func (e *eraser) rewriteOn(ctx context.Context, w *catalog.Writer, isMain bool) error {
	w.Describe(fmt.Sprintf("Erase the history of %s", e.table.Name), nil)
	for _, side := range e.scope.ids[1:] {
		entry, err := w.ByID(ctx, side)
		if entry != nil {
			err = w.Remove(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	entry, err := w.ByID(ctx, e.table.ID)
	switch {
	case err != nil || entry == nil && !isMain:
		return err
	case entry == nil:
		return catalog.Errorf(catalog.Conflict, "%s was dropped meanwhile", e.table.Name)
	case !isMain:
		entry.MetadataLocation = e.table.MetadataLocation
		return w.Put(ctx, *entry)
	}
	location, err := e.upkeepOf(entry).DropHistory(ctx, entry, e.token)
	if err != nil {
		return err
	}
	entry.MetadataLocation = location
	e.table = entry
	return w.Put(ctx, *entry)
}

// closeVersions goes on until no write that began earlier has brought another.
func (e *eraser) closeVersions(ctx context.Context) (err error) {
	for old := e.scope.versions; ; {
		for versions := range slices.Chunk(slices.Collect(maps.Values(old)), rowsPerStatement) {
			keys := map[string][][]byte{}
			for _, version := range versions {
				key := fileset.KeyOf(version.MetadataLocation)
				keys[sharedID(version)] = append(keys[sharedID(version)], key[:])
			}
			for id := range keys {
				if err := e.db.PutErased(ctx, id, keys[id], e.now); err != nil {
					return err
				}
			}
		}
		if err := e.store.WaitForFileReuse(ctx); err != nil {
			return err
		}
		if _, err := e.store.Ref(ctx, versioning.DefaultBranch); err != nil { // to see the new epoch
			return err
		}
		e.scope, err = e.scopeOf(ctx, e.caller, e.table)
		if err != nil {
			return err
		}
		old = e.scope.versions
		for location, version := range old {
			upkeep := e.upkeepOf(version)
			if upkeep == nil { // a materialized view, which has the id of its storage
				continue
			}
			token, err := upkeep.ErasureOf(ctx, version)
			if err != nil {
				return err
			}
			if token == e.token {
				delete(old, location)
			}
		}
		if len(old) == 0 {
			e.isClosed = true
			return e.forgetQuotedRows(ctx, e.scope.names)
		}
	}
}

// markRest lets nothing else expire.
func (e *eraser) markRest(ctx context.Context) error {
	if err := e.readState(ctx); err != nil {
		return err
	}
	main, err := e.config.Catalog.Read(ctx, e.caller, versioning.Revision{})
	if err != nil {
		return err
	}
	entry, err := main.ByID(ctx, e.table.ID)
	if err != nil {
		return err
	}
	if entry != nil && e.CheckUnerased(ctx, entry) != nil {
		return catalog.Errorf(catalog.Conflict, "an old version of %s came back to main meanwhile, and no file was "+
			"deleted: restore the table from the commit that erased its history, and erase again", entry.Name)
	}
	err = e.mark(ctx, []versioning.CommitID{main.Commit.ID}, slices.Collect(maps.Keys(e.unexpired)))
	if err != nil {
		return err
	}
	return e.markDirectories(ctx)
}

func (e *eraser) deleteFiles(ctx context.Context) error {
	// Walkers of its own, as the run's has passed over what other tables share.
	var present fileset.Locations
	e.unretained = &walker{formats: e.config.Formats}
	if err := e.walkUnretained(ctx, walkOf(e.table), func(location string) { present.Add(location) }); err != nil {
		return err
	}
	var old []string
	visit := func(location string) {
		if !present.Has(location) && e.named.Add(location) {
			e.edit(func(*Report) { old = append(old, location) })
		}
	}
	for _, version := range e.scope.erased {
		if e.upkeepOf(version) == nil { // no file names its files
			continue
		}
		if err := e.walkUnretained(ctx, walkOf(version), visit); err != nil {
			return err
		}
	}
	// First, since a second try could not learn of them from manifests that are gone.
	for _, upkeep := range e.upkeeps {
		if err := upkeep.RemoveCopies(ctx, old, e.isKept); err != nil {
			return err
		}
	}
	if err := e.scan(ctx, e.scope.ids); err != nil {
		return err
	}
	if err := e.db.ConfirmGarbage(ctx, e.id); err != nil {
		return err
	}
	if err := e.sweep(ctx, false); err != nil {
		return err
	}
	if waiting := e.snapshot().Waiting.Files; waiting > 0 {
		e.note("%d files of no version stay for `tarn gc`, as a write in progress may own them.", waiting)
	}
	return e.checkGone(ctx, old)
}

// checkGone fails an erasure that has had to leave files.
func (e *eraser) checkGone(ctx context.Context, old []string) error {
	var own fileset.Locations
	for _, folder := range e.folders {
		if slices.Contains(e.scope.ids, folder.TableID) {
			own.AddFolder(folder.Path)
		}
	}
	left := 0
	for _, location := range old {
		reason := "another table or an export needs it, or its folder is not Tarn's alone"
		if !own.Covers(location) {
			reason = "it is outside the table's folders"
		} else if !e.isKept(location) {
			continue
		}
		if exists, err := e.files.Exists(ctx, location); exists || err != nil {
			left++
			e.note("%s stays: %s.", location, reason)
		}
	}
	if left > 0 {
		return catalog.Errorf(catalog.Conflict, "the old versions of %s are erased, but %d of their files "+
			"stay: `tarn gc --history` lists them under collection %d", e.table.Name, left, e.id)
	}
	if e.scope.unerasable != "" {
		return catalog.Errorf(catalog.Conflict, "the old versions of %s are erased, but %s had its name: %s",
			e.table.Name, e.scope.unerasable, unerasableStays)
	}
	return nil
}

package gc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/versioning"
)

// erasureProperty tells the versions of a table that follow an erasure from those before it.
const erasureProperty = "tarn.erasure"

// Erasure is what pins a table's old rows. Report is set if they were then erased.
type Erasure struct {
	Table  catalog.Name
	Pins   []Pin
	Report *Report
}

// eraser is one erasure.
type eraser struct {
	*run
	table    *catalog.Entry
	lineage  *lineage
	exports  []int64
	exporter *export.Service
	token    string
}

// Erase lists what pins the rows that a table on main no longer has. If confirmed, it also deletes every file of the
// table but the data files that it has there now. One that was cut short can be run again.
func (s *Service) Erase(ctx context.Context, caller catalog.Caller, exports *export.Service, name catalog.Name, isConfirmed bool) (erasure Erasure, err error) {
	if err := caller.RequireAdmin("erase a table's history"); err != nil {
		return erasure, err
	}
	e := &eraser{token: rand.Text(), exporter: exports}
	if e.table, err = s.erasable(ctx, caller, name); err != nil {
		return erasure, err
	} else if e.lineage, err = s.lineageOf(ctx, caller, e.table); err != nil {
		return erasure, err
	}
	erasure.Table = e.table.Name
	if erasure.Pins, e.exports, err = s.pinsOf(ctx, e.table, e.lineage); err != nil || !isConfirmed {
		return erasure, err
	}
	var failure error
	_, finished, err := s.start(ctx, caller, Report{Erases: e.table.Name.String()}, func(r *run, ctx context.Context) error {
		e.run = r
		failure = r.inStages(ctx, []stage{
			{"checking the warehouse", e.claimWarehouse},
			{"deleting exports", e.prepare},
			{"rewriting the table", e.purify},
			{"closing old versions", e.closeVersions},
			{"reading what is retained", e.markRest},
			{"deleting", e.deleteFiles},
		})
		return failure
	}, nil)
	if err != nil {
		return erasure, err
	}
	erasure.Report = new(<-finished)
	return erasure, failure
}

func (s *Service) erasable(ctx context.Context, caller catalog.Caller, name catalog.Name) (*catalog.Entry, error) {
	main, err := s.config.Catalog.Read(ctx, caller, versioning.Revision{})
	if err != nil {
		return nil, err
	}
	entry, err := main.Get(ctx, catalog.Table, name)
	switch {
	case err != nil:
		return nil, err
	case entry.Format != catalog.Iceberg:
		return nil, catalog.Errorf(catalog.Invalid, "%s is a Hive table, and only Iceberg tables can be erased", entry.Name)
	case entry.IsForeign:
		return nil, catalog.Errorf(catalog.Invalid, "the files of %s are not Tarn's to delete: run `tarn table adopt %[1]s` first", entry.Name)
	}
	_, err = s.purified(ctx, manifest.NewWorkspace(s.files), entry)
	return entry, err
}

func (s *Service) purified(ctx context.Context, workspace *manifest.Workspace, entry *catalog.Entry) (*metadata.Table, error) {
	file, err := s.config.Iceberg.Files().Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	table, err := tablemerge.DropHistory(ctx, workspace, file.Table, time.Now())
	if _, isHidden := errors.AsType[tablemerge.Conflict](err); isHidden {
		return nil, catalog.Errorf(catalog.Conflict, "%s must be rewritten first, as by rewrite_data_files or OPTIMIZE: %w", entry.Name, err)
	} else if err != nil {
		return nil, err
	}
	table.MetadataLog = nil
	table.Succeed(file.Table, "", time.Now())
	return table, nil
}

func (e *eraser) prepare(ctx context.Context) error {
	for _, id := range e.exports {
		if _, err := e.exporter.Delete(ctx, e.caller, id, false); err != nil && catalog.KindOf(err) != catalog.NoSuchExport {
			return fmt.Errorf("nothing is erased yet, because an export cannot be deleted: %w", err)
		}
	}
	for _, id := range e.lineage.families {
		if err := e.config.Iceberg.ReleaseDropped(ctx, id); err != nil {
			return err
		}
	}
	return e.db.PutAuditEvent(ctx, audit.Event(e.caller, "erase", "table "+e.table.Name.String(), ""))
}

// purify rewrites the table on main, and gives every other branch that has it the same version.
func (e *eraser) purify(ctx context.Context) error {
	refs, err := e.allRefs(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		if refs[i].Kind != versioning.Branch {
			continue
		}
		rev, _ := versioning.ParseRevision(refs[i].Name) // it is a ref's name
		_, err = e.config.Catalog.Amend(ctx, e.caller, rev, func(ctx context.Context, w *catalog.Writer) error { return e.purifyOn(ctx, w, i == 0) })
		if catalog.KindOf(err) == catalog.UnknownRevision {
			err = nil
		}
	}
	return err
}

func (e *eraser) purifyOn(ctx context.Context, w *catalog.Writer, isMain bool) error {
	w.Describe(fmt.Sprintf("Erase the history of %s", e.table.Name), nil)
	for _, side := range e.lineage.families[1:] {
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
	workspace := manifest.NewWorkspace(e.files)
	table, err := e.purified(ctx, workspace, entry)
	if err != nil {
		return err
	} else if err := workspace.Flush(ctx); err != nil {
		return err
	}
	table.Properties[erasureProperty], e.table = e.token, entry
	return e.put(ctx, w, entry, table)
}

// closeVersions goes on until no write that began earlier has brought another.
func (e *eraser) closeVersions(ctx context.Context) (err error) {
	for old := e.lineage.versions; ; {
		for versions := range slices.Chunk(slices.Collect(maps.Values(old)), rowsPerStatement) {
			keys := map[string][][]byte{}
			for _, version := range versions {
				key := reach.KeyOf(version.MetadataLocation)
				keys[family(version)] = append(keys[family(version)], key[:])
			}
			for id := range keys {
				if err := e.db.PutErased(ctx, id, keys[id], e.now); err != nil {
					return err
				}
			}
		}
		if err := e.store.WaitForFileReuse(ctx); err != nil {
			return err
		} else if _, err := e.store.Ref(ctx, versioning.DefaultBranch); err != nil { // to see the new epoch
			return err
		} else if e.lineage, err = e.lineageOf(ctx, e.caller, e.table); err != nil {
			return err
		}
		old = e.lineage.versions
		for location, version := range old {
			if table, err := e.tableOf(ctx, version); err != nil {
				return err
			} else if table != nil && table.Properties[erasureProperty] == e.token {
				delete(old, location)
			}
		}
		if len(old) == 0 {
			_, err = e.config.Checks.ForgetSamples(ctx, e.lineage.names, false)
			return err
		}
	}
}

// markRest lets nothing else expire.
func (e *eraser) markRest(ctx context.Context) error {
	if err := e.takeStock(ctx); err != nil {
		return err
	}
	main, err := e.config.Catalog.Read(ctx, e.caller, versioning.Revision{})
	if err != nil {
		return err
	}
	if entry, err := main.ByID(ctx, e.table.ID); err != nil {
		return err
	} else if entry != nil && e.checkUnerased(ctx, entry) != nil {
		return catalog.Errorf(catalog.Conflict, "an old version of %s came back to main meanwhile, and no file was deleted: restore the table from the commit that erased its history, and erase again", entry.Name)
	}
	if err := e.mark(ctx, []versioning.CommitID{main.Commit.ID}, slices.Collect(maps.Keys(e.unexpired))); err != nil {
		return err
	}
	return e.markDirectories(ctx)
}

func (e *eraser) deleteFiles(ctx context.Context) error {
	// Walkers of its own, as the run's has passed over what other tables share.
	var present, own reach.Places
	e.unretained = &reach.Walker{Files: e.walker.Files}
	if err := e.walkUnretained(ctx, e.table, func(location string) { present.Add(location) }); err != nil {
		return err
	}
	var old []string
	visit := func(location string) {
		if !present.Has(location) && e.named.Add(location) {
			e.edit(func(*Report) { old = append(old, location) })
		}
	}
	for _, version := range e.lineage.erased {
		if err := e.walkUnretained(ctx, version, visit); err != nil {
			return err
		}
	}
	// First, since a second try could not learn of them from manifests that are gone.
	if err := e.deleteCopies(ctx, old); err != nil {
		return err
	}
	if err := e.survey(ctx, e.lineage.families); err != nil {
		return err
	} else if err := e.db.ConfirmGarbage(ctx, e.id); err != nil {
		return err
	} else if err := e.sweep(ctx, false); err != nil {
		return err
	}
	if waiting := e.snapshot().Waiting.Files; waiting > 0 {
		e.note("%d files of no version stay for `tarn gc`, as a write in progress may own them.", waiting)
	}
	for _, folder := range e.folders {
		if slices.Contains(e.lineage.families, folder.TableID) {
			own.AddFolder(folder.Path)
		}
	}
	return e.checkGone(ctx, old, &own)
}

// checkGone fails an erasure that has had to leave files.
func (e *eraser) checkGone(ctx context.Context, old []string, own *reach.Places) error {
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
		return catalog.Errorf(catalog.Conflict, "the old versions of %s are erased, but %d of their files stay: `tarn gc --history` lists them under collection %d", e.table.Name, left, e.id)
	} else if e.lineage.wasHive {
		return catalog.Errorf(catalog.Conflict, "the old versions of %s are erased, but a Hive table had its name: %s", e.table.Name, hiveStays)
	}
	return nil
}

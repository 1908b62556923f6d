package gc

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

// plan finds the rows, and says what will become of all that holds them.
func (e *rowEraser) plan(ctx context.Context, erasure *client.Erasure) error {
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	extent := e.Extent()
	erasure.Rows = &client.ErasedRows{
		Rows: extent.Rows, DataFiles: extent.DataFiles, Bytes: extent.Bytes, DeleteFiles: extent.DeleteFiles,
	}
	erasure.Pins = []client.Pin{}
	add := func(kind, name, fate string) {
		erasure.Pins = append(erasure.Pins, client.Pin{Kind: kind, Name: name, Fate: fate})
	}
	refs, err := e.allRefs(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		err = e.planRef(ctx, refs[i], add)
	}
	if err != nil {
		return err
	}
	renamed := e.RenamedColumns()
	for _, name := range slices.Sorted(maps.Keys(renamed)) {
		add("column", name, "it was once called "+renamed[name]+", and is searched only if the filter names it too")
	}
	if e.scope.unerasable != "" {
		add("namesake", e.scope.unerasable, unerasableStays)
	}
	if len(e.others) > 0 {
		add("namesake", words.Count(len(e.others), "table"), "another catalog owns the files, which stay as they are")
	}
	if extent.IsAny {
		add("history", words.Count(len(e.scope.versions), "version"),
			"each is written again, with all its other rows and without its statistics files")
	}
	e.views.plan(add)
	if extent.IsAny || len(e.views.dependents) > 0 {
		if err := e.planExports(ctx, add); err != nil {
			return err
		}
	}
	runs, err := e.config.Checks.ForgetSamples(ctx, e.scope.names, true)
	if runs > 0 {
		add("samples", words.Count(runs, "run")+" of the checks", "their samples and messages about it are removed")
	}
	return err
}

func (e *rowEraser) planRef(ctx context.Context, ref versioning.Ref, add func(kind, name, fate string)) error {
	entries, err := e.entriesAt(ctx, ref.Head, e.ids())
	for _, entry := range entries {
		count := e.RowsIn(entry.MetadataLocation)
		if count == 0 {
			continue
		}
		kind, name := string(ref.Kind), ref.Name
		if entry.ID != e.scope.table.ID {
			kind, name = "namesake", fmt.Sprintf("%s at %s", entry.Name, ref.Name)
		}
		if slices.Contains(e.scope.ids[1+e.scope.namesakes:], sharedID(entry)) {
			kind = "quarantine"
		}
		add(kind, name, "its files lose "+shareOf(count, e.AllRowsIn(entry.MetadataLocation)))
	}
	return err
}

// shareOf makes a filter stand out that chooses far more than was meant.
func shareOf(count, all int64) string {
	if count == all {
		return "EVERY row, " + humanize.Comma(all) + " in all"
	}
	return humanize.Comma(count) + " of " + words.Count(all, "row")
}

func (e *rowEraser) planExports(ctx context.Context, add func(kind, name, fate string)) error {
	exports, err := e.exportsOf(ctx, e.ids())
	for _, export := range exports {
		fate := "it is deleted, with all its tables; if a registry points to it, its commit is exported again first"
		if export.Followed {
			fate = "it is deleted, with all its tables; if its branch is still followed, that is exported again first"
		}
		add("export", fmt.Sprintf("%d to %s", export.ID, export.Destination), fate)
	}
	return err
}

// entriesAt returns the entries that a commit has with some shared ids.
func (s *Service) entriesAt(
	ctx context.Context, commit versioning.CommitID, sharedIDs []string,
) (entries []*catalog.Entry, _ error) {
	reader, err := s.config.Catalog.ReadCommit(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, shared := range sharedIDs {
		ids, err := reader.IDsWithPrefix(ctx, shared)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			entry, err := reader.ByID(ctx, id)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

package symlink

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	parallelFiles = 16
	// A local disk takes 255 bytes for a name, and an object store 1,024 for a whole key.
	maxSegmentBytes = 200
	maxFolderBytes  = 400
)

// Progress counts work as it is done.
type Progress struct {
	Manifests, Inspected, Rewritten atomic.Int64
}

// Writer writes the tables of one export.
type Writer struct {
	Storage *files.Store
	// Directory is the export's own, in Destination.
	Destination, Directory string
	Materialize            bool
	Progress               *Progress
}

// tableWriter writes one of them.
type tableWriter struct {
	*Writer
	*Plan
	folder string
	// earlier holds the manifests that can be taken over, by their values.
	earlier map[string]*Manifest
	// readsAsEarlier means that what was found out about a data file then still holds.
	readsAsEarlier bool
}

// Write writes the manifests that differ from those of earlier, which may be nil and must be intact.
// If it refuses, it has written nothing.
func (w *Writer) Write(ctx context.Context, plan *Plan, database, name string, earlier *Table) (*Table, error) {
	t := &tableWriter{Writer: w, Plan: plan, folder: w.Directory + "/" + segment(database) + "/" + segment(name), earlier: map[string]*Manifest{}}
	if earlier != nil && slices.Equal(schemeOf(&earlier.Definition), schemeOf(&plan.Definition)) {
		t.readsAsEarlier = earlier.Reading == plan.reading
		for i, manifest := range earlier.Manifests {
			t.earlier[keyOf(manifest.Values)] = &earlier.Manifests[i]
		}
	}
	table := &Table{Definition: plan.Definition, Reading: plan.reading, Notes: plan.notes, Manifests: make([]Manifest, len(plan.groups))}
	var changed []*draft
	for i, g := range plan.groups {
		slices.SortFunc(g.files, func(a, b file) int { return cmp.Compare(a.location, b.location) })
		input, before := plan.inputOf(g.files...), t.earlier[keyOf(g.values)]
		if before != nil && before.Input == input && (w.Materialize || before.Rewrites == nil) {
			table.Manifests[i] = *before
		} else {
			table.Manifests[i] = Manifest{Values: g.values, Input: input}
			changed = append(changed, &draft{group: g, manifest: &table.Manifests[i], before: before})
		}
	}
	if err := t.materialize(ctx, changed); err != nil {
		return nil, err
	}
	work, ctx := parallel.New(ctx, parallelFiles)
	for _, d := range changed {
		work.Go(func() error { return t.writeManifest(ctx, d) })
	}
	if err := work.Wait(); err != nil {
		return nil, err
	}
	if table.Definition.Storage.Location = w.locate(t.folderOf(nil)); len(plan.Definition.PartitionKeys) == 0 {
		table.Definition.Storage.Location = w.locate(table.Manifests[0].Folder)
	}
	return table, nil
}

// draft is a manifest whose input has changed.
type draft struct {
	*group
	manifest, before *Manifest
	// rewrites holds what stands for a file that cannot be linked, by its place among the files.
	rewrites map[int]*Rewrite
}

func (t *tableWriter) writeManifest(ctx context.Context, d *draft) error {
	var text []byte
	add := func(location string) {
		text = append(append(text, location...), '\n')
		d.manifest.Files++
	}
	for i, f := range d.files {
		rewrite := d.rewrites[i]
		if rewrite == nil || rewrite.Needless {
			add(f.location)
			if f.partitionClaim != "" {
				d.manifest.Matched = append(d.manifest.Matched, f.partitionClaim)
			}
		}
		if rewrite != nil {
			d.manifest.Rewrites = append(d.manifest.Rewrites, *rewrite)
			for _, path := range rewrite.Files {
				add(t.locate(path))
			}
		}
	}
	if d.manifest.Content = Digest(text); d.before != nil && d.before.Content == d.manifest.Content {
		d.manifest.Folder = d.before.Folder
		return nil
	}
	d.manifest.Folder = t.folderOf(d.values)
	defer t.Progress.Manifests.Add(1)
	return t.Storage.Write(ctx, t.locate(d.manifest.path()), text)
}

func (w *Writer) locate(path string) string { return w.Destination + "/" + path }

// folderOf names a partition's folder as Hive does, where storage can take that. Nothing reads the name.
func (t *tableWriter) folderOf(values []string) string {
	folder := t.folder + "/manifests"
	if values == nil {
		return folder
	}
	name := schemeOf(&t.Definition).Name(values)
	if len(name) > maxFolderBytes || slices.ContainsFunc(strings.Split(name, "/"), isUnwieldy) {
		name = Digest([]byte(name))
	}
	return folder + "/" + name
}

// segment spells a name as one folder that no reader takes for hidden.
func segment(name string) string {
	escaped := partition.Escape(name)
	if isHidden(escaped) {
		escaped = map[byte]string{'_': "%5F", '.': "%2E"}[escaped[0]] + escaped[1:]
	}
	if isUnwieldy(escaped) {
		return Digest([]byte(name))
	}
	return escaped
}

func isUnwieldy(segment string) bool {
	return len(segment) > maxSegmentBytes || strings.HasSuffix(segment, ".") || strings.HasSuffix(segment, " ") || !isPrintable(segment)
}

func isPrintable(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

func schemeOf(definition *metastore.Table) partition.Scheme {
	return (&hivetable.Definition{Table: *definition}).Scheme()
}

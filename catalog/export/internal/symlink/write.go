package symlink

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format"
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

// Writer writes the tables of one export.
type Writer struct {
	Storage *files.Store
	// Directory is the export's own, in Destination.
	Destination, Directory string
	Materialize            bool
	// These count work as it is done.
	Manifests, Inspected, Rewritten atomic.Int64

	// mu guards the directories of earlier exports that have been listed, and the files that they have.
	mu      sync.Mutex
	present map[string]map[string]bool
}

// tableWriter writes one of them.
type tableWriter struct {
	*Writer
	*format.LinkPlan
	folder string
	// readsAsEarlier means that what was found out about a data file then still holds.
	readsAsEarlier bool
}

// Write writes the manifests that differ from those of earlier, which may be nil and must be intact.
// If it refuses, it has written nothing.
func (w *Writer) Write(
	ctx context.Context, plan *format.LinkPlan, database, name string, earlier *Table,
) (*Table, error) {
	t := &tableWriter{Writer: w, LinkPlan: plan, folder: w.Directory + "/" + segment(database) + "/" + segment(name)}
	keys := plan.Definition.PartitionKeys
	reusable := map[string]*Manifest{}
	if earlier != nil && slices.EqualFunc(earlier.Definition.PartitionKeys, keys, isSameKey) {
		t.readsAsEarlier = earlier.Reading == plan.Reading
		for i, manifest := range earlier.Manifests {
			reusable[format.PartitionKey(manifest.Values)] = &earlier.Manifests[i]
		}
	}
	table := &Table{Definition: plan.Definition, Reading: plan.Reading, Notes: plan.Notes}
	table.Manifests = make([]Manifest, len(plan.Partitions))
	var changed []*draft
	for i, p := range plan.Partitions {
		slices.SortFunc(p.Files, func(a, b format.DataFile) int { return cmp.Compare(a.Location, b.Location) })
		input, before := t.inputOf(p.Files...), reusable[format.PartitionKey(p.Values)]
		if before != nil && before.Input == input && (w.Materialize || before.Rewrites == nil) {
			table.Manifests[i] = *before
		} else {
			table.Manifests[i] = Manifest{Values: p.Values, Input: input}
			changed = append(changed, &draft{LinkPartition: p, manifest: &table.Manifests[i], before: before})
		}
	}
	if err := t.materialize(ctx, changed); err != nil {
		return nil, err
	}
	if err := parallel.Each(ctx, parallelFiles, changed, t.writeManifest); err != nil {
		return nil, err
	}
	folder := t.folderOf(nil)
	if len(keys) == 0 {
		folder = table.Manifests[0].Folder
	}
	table.Definition.Storage.Location = w.locate(folder)
	return table, nil
}

func isSameKey(a, b metastore.Column) bool { return a.Name == b.Name && a.Type == b.Type }

// inputOf is equal for files that give the same rows.
func (t *tableWriter) inputOf(files ...format.DataFile) string {
	hasher := format.NewHasher()
	_, _ = io.WriteString(hasher, t.Reading)
	for _, f := range files {
		_, _ = io.WriteString(hasher, f.Location+"\x00")
		if f.Rows != nil {
			f.Rows.WriteIdentity(hasher)
		}
		_, _ = io.WriteString(hasher, "\x00")
	}
	return hasher.String()
}

// draft is a manifest whose input has changed.
type draft struct {
	*format.LinkPartition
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
	for i, f := range d.Files {
		rewrite := d.rewrites[i]
		if rewrite == nil || rewrite.Needless {
			add(f.Location)
			if f.PartitionDigest != "" {
				d.manifest.Matched = append(d.manifest.Matched, f.PartitionDigest)
			}
		}
		if rewrite != nil {
			d.manifest.Rewrites = append(d.manifest.Rewrites, *rewrite)
			for _, path := range rewrite.Files {
				add(t.locate(path))
			}
		}
	}
	d.manifest.Content = format.Digest(text)
	if d.before != nil && d.before.Content == d.manifest.Content {
		d.manifest.Folder = d.before.Folder
		return nil
	}
	d.manifest.Folder = t.folderOf(d.Values)
	defer t.Manifests.Add(1)
	return t.Storage.Write(ctx, t.locate(d.manifest.path()), text)
}

func (w *Writer) locate(path string) string { return w.Destination + "/" + path }

// folderOf names a partition's folder as Hive does, where storage can take that. Nothing reads the name.
func (t *tableWriter) folderOf(values []string) string {
	folder := t.folder + "/manifests"
	if values == nil {
		return folder
	}
	segments := make([]string, len(values))
	for i, key := range t.Definition.PartitionKeys {
		segments[i] = metastore.Escape(strings.ToLower(key.Name)) + "=" + metastore.Escape(values[i])
	}
	name := strings.Join(segments, "/")
	if len(name) > maxFolderBytes || slices.ContainsFunc(segments, isUnwieldy) {
		name = format.Digest([]byte(name))
	}
	return folder + "/" + name
}

// segment spells a name as one folder that no reader takes for hidden.
func segment(name string) string {
	escaped := metastore.Escape(name)
	if metastore.IsHidden(escaped) {
		escaped = map[byte]string{'_': "%5F", '.': "%2E"}[escaped[0]] + escaped[1:]
	}
	if isUnwieldy(escaped) {
		return format.Digest([]byte(name))
	}
	return escaped
}

func isUnwieldy(segment string) bool {
	return len(segment) > maxSegmentBytes || strings.HasSuffix(segment, ".") || strings.HasSuffix(segment, " ") ||
		strings.ContainsFunc(segment, unicode.IsControl)
}

// DropDamaged takes the manifests that have lost a file out of an earlier export's table, and reports whether there
// were none such. One that a person or a lifecycle rule has removed must not be reused: readers take a partition
// without a manifest for an empty one.
func (w *Writer) DropDamaged(ctx context.Context, table *Table) (whole bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.present == nil {
		w.present = map[string]map[string]bool{}
	}
	if err := w.list(ctx, table); err != nil {
		return false, err
	}
	isMissing := func(path string) bool { return !w.present[DirectoryOf(path)][path] }
	isDamaged := func(m Manifest) bool { return slices.ContainsFunc(m.paths(), isMissing) }
	count := len(table.Manifests)
	table.Manifests = slices.DeleteFunc(table.Manifests, isDamaged)
	return len(table.Manifests) == count, nil
}

func (w *Writer) list(ctx context.Context, table *Table) error {
	work, ctx := parallel.New(ctx, parallelFiles)
	for _, path := range table.Paths() {
		directory := DirectoryOf(path)
		if w.present[directory] != nil {
			continue
		}
		paths := map[string]bool{}
		w.present[directory] = paths
		work.Go(func() error {
			for info, err := range w.Storage.List(ctx, w.locate(directory)) {
				if err != nil {
					return err
				}
				paths[directory+"/"+info.Name] = true
			}
			return nil
		})
	}
	return work.Wait()
}

// DirectoryOf returns the directory of the export that wrote one of a table's Paths.
func DirectoryOf(path string) string {
	directory, _, _ := strings.Cut(path, "/")
	return directory
}

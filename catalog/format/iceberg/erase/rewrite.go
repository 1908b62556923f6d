package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// output is what has been written so far.
type output struct {
	// isSettled has the files of which it is decided whether they are replaced.
	isSettled map[*listedFile]bool
	// isReplaced has the path of every file, of any kind, that no new version names.
	isReplaced  map[string]bool
	substitutes map[manifest.FileID][]manifest.Substitute
	// manifests and lists have nil for one that stays as it is.
	manifests map[*listedManifest]*manifest.Substituted
	lists     map[string]*rewrittenList
	// locations has the new one of each version.
	locations map[string]string
}

// Rewrite writes the surveyed versions that it has not written yet. If any file is replaced, every version gets a new
// metadata file, as their logs name each other.
func (e *Eraser) Rewrite(ctx context.Context) (done format.RewrittenVersions, _ error) {
	survivors := e.partitionsWithSurvivors()
	if !e.hasWork(survivors) {
		return done, nil
	}
	if e.output == nil {
		e.output = &output{
			isSettled: map[*listedFile]bool{}, isReplaced: map[string]bool{},
			substitutes: map[manifest.FileID][]manifest.Substitute{}, lists: map[string]*rewrittenList{},
			manifests: map[*listedManifest]*manifest.Substituted{}, locations: map[string]string{},
		}
	}
	if err := e.rewriteFiles(ctx, survivors); err != nil {
		return done, err
	}
	if err := e.rewriteManifests(ctx); err != nil {
		return done, err
	}
	if err := e.rewriteVersions(ctx); err != nil {
		return done, err
	}
	// Writers may be waiting, so each manifest's files are looked at once, and not once for each version.
	hasRows := map[*listedManifest]bool{}
	for _, m := range e.manifests {
		hasRows[m] = slices.ContainsFunc(m.live, (*listedFile).losesRows)
	}
	for old, location := range e.output.locations {
		hadRows := slices.ContainsFunc(e.versions[old].current, func(m *listedManifest) bool { return hasRows[m] })
		done.Versions = append(done.Versions, format.RewrittenVersion{Old: old, New: location, HadRows: hadRows})
	}
	done.Replaced = slices.Collect(maps.Keys(e.output.isReplaced))
	return done, nil
}

func newMetadataPath(table *metadata.Table, prefix, suffix string) string {
	folder := metafile.Folder(table.Location, table.Properties)
	return fmt.Sprintf("%s/%s%s%s%s", folder, prefix, uuid.NewString(), format.OwnMark(table.UUID), suffix)
}

func (e *Eraser) rewriteManifests(ctx context.Context) error {
	var due []*listedManifest
	isReplaced := func(file *listedFile) bool { return e.output.isReplaced[file.path] }
	for _, m := range e.manifests {
		if _, isDone := e.output.manifests[m]; isDone {
			continue
		}
		e.output.manifests[m] = nil
		if m.hasLooseBounds || slices.ContainsFunc(m.live, isReplaced) || slices.ContainsFunc(m.removed, isReplaced) {
			due = append(due, m)
		}
	}
	return parallel.Each(ctx, parallelReads, due, func(ctx context.Context, m *listedManifest) error {
		workspace := manifest.NewWorkspace(e.storage)
		written, err := workspace.Substitute(ctx, m.row, newMetadataPath(m.table, "", "-m0.avro"), e.substitutesOf)
		if err != nil {
			return err
		}
		e.mu.Lock()
		e.output.manifests[m], e.output.isReplaced[m.row.Path] = written, true
		e.mu.Unlock()
		return workspace.Flush(ctx)
	})
}

// rewriteVersions names all new metadata files before it writes one.
func (e *Eraser) rewriteVersions(ctx context.Context) error {
	var due []*version
	for _, v := range e.versions {
		if e.output.locations[v.location] == "" {
			location, err := e.metadata.SubstituteLocation(v.table, v.location)
			if err != nil {
				return err
			}
			e.output.locations[v.location] = location
			due = append(due, v)
		}
	}
	return e.readEach(ctx, due, func(v *version, table *metadata.Table) error {
		return e.rewriteVersion(ctx, v, table)
	})
}

func (e *Eraser) rewriteVersion(ctx context.Context, v *version, table *metadata.Table) (err error) {
	for i, snapshot := range table.Snapshots {
		table.Snapshots[i], err = e.rewriteSnapshot(ctx, v.table, snapshot)
		if err != nil {
			return err
		}
	}
	// Sketches and partition statistics cannot be made again without an engine.
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		e.output.isReplaced[file.Path] = true
	}
	table.Statistics, table.PartitionStatistics = nil, nil
	var log []metadata.MetadataLogEntry
	for _, logged := range table.MetadataLog {
		e.output.isReplaced[logged.MetadataFile] = true
		if logged.MetadataFile = e.output.locations[logged.MetadataFile]; logged.MetadataFile != "" {
			log = append(log, logged)
		}
	}
	table.MetadataLog = log
	e.output.isReplaced[v.location] = true
	if err := table.Validate(); err != nil {
		return err
	}
	file := &metafile.File{Location: e.output.locations[v.location], Table: table, JSON: table.Marshal()}
	return e.metadata.WriteUncached(ctx, file)
}

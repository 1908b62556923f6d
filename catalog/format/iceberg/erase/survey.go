package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

// version is one metadata file. Its snapshots are read again when they are needed, as all would not fit in memory.
type version struct {
	location string
	// table has no snapshots and no logs.
	table *metadata.Table
	// current has the manifests of the current snapshot.
	current []*listedManifest
}

// listedManifest is a manifest as a row of some list has it.
type listedManifest struct {
	row *manifest.Manifest
	// table is the first version that was found to list it.
	table                  *metadata.Table
	live, removed          []*listedFile
	isRead, hasLooseBounds bool
}

type surveyKey struct {
	list     string
	manifest manifest.Key
	filter   string
}

// manifestSearch is a manifest whose files are yet to be held to a filter.
type manifestSearch struct {
	*listedManifest
	filter *boundFilter
}

// Survey finds the matching rows in all snapshots of the versions that it has not seen yet.
func (e *Eraser) Survey(ctx context.Context, entries []*catalog.Entry) error {
	added, err := e.addVersions(ctx, entries)
	if err != nil {
		return err
	}
	var searches []manifestSearch
	err = e.readEach(ctx, added, func(v *version, table *metadata.Table) error {
		more, err := e.surveyLists(ctx, v, table)
		searches = append(searches, more...)
		return err
	})
	if err != nil {
		return err
	}
	group, inner := parallel.New(ctx, parallelReads)
	var failure error
	for i := 0; i < len(searches) && failure == nil; i++ {
		failure = e.surveyManifest(inner, searches[i], group)
	}
	if err := cmp.Or(group.Wait(), failure); err != nil {
		return err
	}
	return e.settleKeys(ctx)
}

func (e *Eraser) addVersions(ctx context.Context, entries []*catalog.Entry) (added []*version, _ error) {
	for _, entry := range entries {
		if e.versions[entry.MetadataLocation] != nil {
			continue
		}
		if err := e.metadata.PutBack(ctx, entry); err != nil {
			return nil, err
		}
		v := &version{location: entry.MetadataLocation}
		e.versions[v.location], added = v, append(added, v)
	}
	var tables []*metadata.Table
	err := e.readEach(ctx, added, func(v *version, table *metadata.Table) error {
		v.table = definitionOf(table)
		tables = append(tables, v.table)
		e.learnFrom(table)
		return nil
	})
	e.wanted.learnNames(tables)
	return added, err
}

// readEach reads a few versions at a time, which is most of the work on a long history, and visits them in turn.
func (e *Eraser) readEach(ctx context.Context, all []*version, visit func(*version, *metadata.Table) error) error {
	for some := range slices.Chunk(all, parallelReads) {
		tables := make([]*metadata.Table, len(some))
		err := parallel.For(ctx, parallelReads, len(some), func(ctx context.Context, i int) (err error) {
			tables[i], err = e.read(ctx, some[i].location)
			return err
		})
		for i := 0; i < len(some) && err == nil; i++ {
			err = visit(some[i], tables[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Eraser) learnFrom(table *metadata.Table) {
	for id, primitive := range typesOf(table) {
		if !slices.Contains(e.types[id], primitive) {
			e.types[id] = append(e.types[id], primitive)
		}
	}
	for name, ref := range table.Refs {
		if ref.Type != "branch" {
			continue
		}
		for writer := range table.Markers(name) {
			e.hasStream = e.hasStream || writer.CheckpointsFiles()
		}
	}
}

func (e *Eraser) read(ctx context.Context, location string) (*metadata.Table, error) {
	file, err := e.metadata.Parse(ctx, location, false)
	if err != nil {
		return nil, fmt.Errorf("a retained version cannot be read: %w", err)
	}
	return file.Table, nil
}

func definitionOf(table *metadata.Table) *metadata.Table {
	return &metadata.Table{
		UUID: table.UUID, Location: table.Location, Properties: table.Properties, Specs: table.Specs,
		Schemas: table.Schemas, CurrentSchemaID: table.CurrentSchemaID, LastColumnID: table.LastColumnID,
	}
}

func (e *Eraser) surveyLists(
	ctx context.Context, v *version, table *metadata.Table,
) (searches []manifestSearch, _ error) {
	filter, workspace := e.wanted.boundTo(v.table), manifest.NewWorkspace(e.storage)
	e.filters[filter.key] = filter
	current := table.CurrentSnapshot()
	for _, snapshot := range table.Snapshots {
		filter := filter
		if snapshot != current {
			filter = filter.forEarlierSnapshots()
		}
		isNew := e.isUnsurveyed(surveyKey{list: listKey(snapshot), filter: filter.key})
		if !isNew && snapshot != current {
			continue
		}
		list, err := workspace.List(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		for _, row := range list {
			if e.manifests[row.Key()] == nil {
				e.manifests[row.Key()] = &listedManifest{row: row, table: v.table}
			}
			m := e.manifests[row.Key()]
			if snapshot == current {
				v.current = append(v.current, m)
			}
			if e.isUnsurveyed(surveyKey{manifest: row.Key(), filter: filter.key}) {
				searches = append(searches, manifestSearch{m, filter})
			}
		}
	}
	return searches, nil
}

// listKey stands for a snapshot's list, which in format 1 may be in the snapshot itself.
func listKey(snapshot *metadata.Snapshot) string {
	if snapshot.ManifestList != "" {
		return snapshot.ManifestList
	}
	return fmt.Sprint(snapshot.ID, snapshot.Manifests)
}

func (e *Eraser) isUnsurveyed(key surveyKey) bool {
	isNew := !e.surveyed[key]
	e.surveyed[key] = true
	return isNew
}

// surveyManifest notes a manifest's files, and has the group read those that statistics do not clear.
func (e *Eraser) surveyManifest(ctx context.Context, m manifestSearch, group parallel.Group) error {
	workspace := manifest.NewWorkspace(e.storage)
	entries, err := workspace.Entries(ctx, manifest.List{m.row})
	if err != nil {
		return err
	}
	if !m.isRead {
		removed, err := workspace.Removed(ctx, m.row)
		if err != nil {
			return err
		}
		m.hasLooseBounds, err = workspace.HasLooseBounds(ctx, m.row)
		if err != nil {
			return err
		}
		e.noteFiles(m.listedManifest, entries, removed)
	}
	entries = slices.DeleteFunc(entries, func(entry *manifest.Entry) bool { return !e.isUnsearched(entry, m.filter) })
	statistics, err := workspace.Statistics(ctx, entries, m.filter.storedIDs())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		group.Go(func() error {
			if err := e.searchInOwnForms(ctx, entry, m.filter, statistics[entry]); err != nil {
				return fmt.Errorf("cannot read %s: %w", entry.Path, err)
			}
			return nil
		})
	}
	return nil
}

// AllRowsIn counts all rows in the data files of a version's current snapshot.
func (e *Eraser) AllRowsIn(location string) (count int64) {
	for _, m := range e.versions[location].current {
		for _, file := range m.live {
			if file.entry.Content == manifest.Data {
				count += file.entry.Rows
			}
		}
	}
	return count
}

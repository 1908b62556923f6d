package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// commitParameter tells a registered table's reader the commit at which it was exported in this version.
const commitParameter = "tarn.export.commit"

// writeAll writes and records every table, and then the DDL.
func (r *run) writeAll(ctx context.Context) error {
	id, directory := r.row.ID, r.row.Directory
	err := r.eachEntry(ctx, func(ctx context.Context, entry *catalog.Entry, isRefused bool) (err error) {
		var table *symlink.Table
		if r.Kind == client.IcebergExport {
			table, err = r.copyIceberg(ctx, entry)
		} else {
			table, err = r.writeSymlinks(ctx, entry, isRefused)
		}
		if table == nil || err != nil {
			return err
		}
		name := r.nameOf(entry.Name)
		return r.db.AddExportTable(ctx, postgres.ExportTable{
			Export: id, Name: name.key(), TableID: entry.ID, Content: encode(table),
			Summary: encode(summarize(entry, name, table, directory)),
		})
	})
	if err != nil || r.Kind == client.IcebergExport {
		return err
	}
	ddl := &bytes.Buffer{}
	fmt.Fprintf(ddl, "-- The tables of commit %s. To switch from an earlier export, drop its tables first.\n",
		r.reader.Commit.ID)
	err = r.eachTable(ctx, id, func(name exportedName, table *symlink.Table) error {
		ddl.WriteByte('\n')
		return registry.WriteDDL(ddl, r.registered(name, table))
	})
	if err != nil {
		return err
	}
	return r.config.Files.Write(ctx, r.destination+"/"+directory+"/"+ddlName, ddl.Bytes())
}

// writeSymlinks returns no table if another has been refused, and all that is left to learn is whether this one is.
func (r *run) writeSymlinks(ctx context.Context, entry *catalog.Entry, isRefused bool) (*symlink.Table, error) {
	name := r.nameOf(entry.Name)
	version := format.Digest(encode([]any{entry, name.key(), r.Materialize, r.Unpartitioned, format.LinkRules}))
	var before *symlink.Table
	switch row, err := r.db.LastExportOf(ctx, r.destination, entry.ID, name.key()); {
	case errors.Is(err, postgres.ErrNotFound):
	case err != nil:
		return nil, err
	default:
		before, err = decode[*symlink.Table](row.Content)
		if err != nil {
			return nil, err
		}
		whole, err := r.writer.DropDamaged(ctx, before)
		if err != nil {
			return nil, err
		}
		if whole && before.Version == version {
			return before, r.reuse(ctx, entry, before, row.Export)
		}
	}
	guard := r.config.FileAccess.Guard(r.caller, r.reader, entry.Name)
	if err := r.config.Formats.CheckContents(ctx, r.version(entry), guard, guard.CheckCopy); err != nil {
		return nil, refuseUnreadable(err)
	}
	plan, err := r.config.Formats.Of(entry).PlanLinks(ctx, guard.ForCopying(), r.version(entry), r.Unpartitioned)
	if err != nil {
		return nil, err
	}
	if plan.Close != nil {
		defer plan.Close()
	}
	for _, folder := range plan.Folders {
		if files.Contains(folder, r.destination) {
			return nil, catalog.Invalidf("the destination is in its folder %s, "+
				"where the export's files would be taken for the table's", folder)
		}
	}
	if err := r.markAndCheck(ctx, name, &plan.Definition); err != nil || isRefused && r.Materialize {
		return nil, err
	}
	table, err := r.writer.Write(ctx, plan, name.database, name.table, before)
	if err == nil && !plan.HasSharedFiles {
		table.Version = version
	}
	return table, err
}

// reuse checks a table that has not changed since an earlier export. A followed branch spares the
// registry that; any other export mends what has happened to the table there.
func (r *run) reuse(ctx context.Context, entry *catalog.Entry, table *symlink.Table, from int64) error {
	r.mu.Lock()
	skip := r.isAutomatic && from == r.predecessor
	r.asBefore[entry.ID] = skip
	r.mu.Unlock()
	if skip || r.registry == nil {
		return nil
	}
	return r.registry.Check(ctx, r.registered(r.nameOf(entry.Name), table))
}

func refuseUnreadable(err error) error {
	if errors.Is(err, format.ErrUnreadable) {
		return catalog.Invalidf("%w", err)
	}
	return err
}

// markAndCheck marks a definition as this destination's, and refuses one that could not be registered.
func (r *run) markAndCheck(ctx context.Context, name exportedName, definition *metastore.Table) error {
	definition.Parameters[format.ExportParameter] = r.destination
	definition.Parameters[commitParameter] = r.reader.Commit.ID.String()
	table := name.defined(*definition)
	if r.Kind == client.SymlinkExport {
		if err := registry.CheckDefinition(table); err != nil {
			return err
		}
	}
	if r.registry == nil {
		return nil
	}
	return r.registry.Check(ctx, table)
}

func (r *run) copyIceberg(ctx context.Context, entry *catalog.Entry) (*symlink.Table, error) {
	storage := r.config.FileAccess.Guard(r.caller, r.reader, entry.Name).ForCopying()
	definition, err := r.config.Formats.Of(entry).CopyIcebergMetadata(ctx, storage, entry, r.destination)
	if err != nil {
		return nil, refuseUnreadable(err)
	}
	if err := r.markAndCheck(ctx, r.nameOf(entry.Name), definition); err != nil {
		return nil, err
	}
	return &symlink.Table{Definition: *definition}, nil
}

func summarize(entry *catalog.Entry, name exportedName, table *symlink.Table, directory string) tableSummary {
	definition := table.Definition
	summary := tableSummary{Source: entry.Name, Database: name.database, Name: name.table, Notes: table.Notes}
	summary.Location = cmp.Or(definition.Parameters[metastore.MetadataParameter], definition.Storage.Location)
	for _, manifest := range table.Manifests {
		summary.Files += manifest.Files
		if manifest.Values != nil {
			summary.Partitions++
		}
		if symlink.DirectoryOf(manifest.Folder) == directory {
			summary.WrittenManifests++
		}
		for _, rewrite := range manifest.Rewrites {
			summary.MaterializedFiles += len(rewrite.Files)
		}
	}
	return summary
}

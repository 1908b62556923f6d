package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// commitParameter tells a registered table's reader the commit at which it was exported in this version.
const commitParameter = "tarn.export.commit"

// writeAll writes and records every table, and then the DDL.
func (r *run) writeAll(ctx context.Context) error {
	r.asBefore = map[string]bool{}
	id, directory := r.row.ID, r.row.Directory
	earlier := symlink.NewEarlier(r.config.Files, r.destination)
	err := r.eachEntry(ctx, func(ctx context.Context, entry *catalog.Entry, doomed bool) (err error) {
		var table *symlink.Table
		if r.Kind == Iceberg {
			table, err = r.describeIceberg(ctx, entry)
		} else {
			writer := &symlink.Writer{
				Storage: r.config.Files, Destination: r.destination, Directory: directory, Materialize: r.Materialize, Progress: &r.progress,
			}
			table, err = r.writeSymlinks(ctx, entry, writer, earlier, doomed)
		}
		if table == nil || err != nil {
			return err
		}
		name := r.nameOf(entry.Name)
		summary := summarize(entry, name, table, directory)
		return r.db.AddExportTable(ctx, postgres.ExportTable{Export: id, Name: name.key(), TableID: entry.ID, Summary: encode(summary), Content: encode(table)})
	})
	if err != nil || r.Kind == Iceberg {
		return err
	}
	ddl := bytes.NewBufferString(fmt.Sprintf("-- The tables of commit %s. To switch from an earlier export, drop its tables first.\n", r.reader.Commit.ID))
	err = r.eachTable(ctx, id, func(name exportedName, table *symlink.Table) error {
		ddl.WriteByte('\n')
		return registry.WriteDDL(ddl, r.registered(name, table))
	})
	if err != nil {
		return err
	}
	return r.config.Files.Write(ctx, r.destination+"/"+directory+"/"+ddlName, ddl.Bytes())
}

// writeSymlinks returns no table if the export is doomed and all that is left to learn is whether this one is refused too.
func (r *run) writeSymlinks(ctx context.Context, entry *catalog.Entry, writer *symlink.Writer, earlier *symlink.Earlier, doomed bool) (*symlink.Table, error) {
	name := r.nameOf(entry.Name)
	version := symlink.Digest(encode([]any{entry, name.key(), r.Materialize, r.Unpartitioned, symlink.Rules}))
	var before *symlink.Table
	switch row, err := r.db.LastExportOf(ctx, r.destination, entry.ID, name.key()); {
	case errors.Is(err, postgres.ErrNotFound):
	case err != nil:
		return nil, err
	default:
		var whole bool
		if before, err = decode[*symlink.Table](row.Content); err == nil {
			before, whole, err = earlier.Intact(ctx, before)
		}
		if err != nil {
			return nil, err
		}
		if whole && before.Version == version {
			return before, r.takeOver(ctx, entry, before, row.Export)
		}
	}
	plan, err := r.plan(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	if i := slices.IndexFunc(plan.Folders, func(folder string) bool { return files.Contains(folder, r.destination) }); i >= 0 {
		return nil, invalid("the destination is in its folder %s, where the export's files would be taken for the table's", plan.Folders[i])
	}
	if err := r.claim(ctx, name, &plan.Definition); err != nil || doomed && r.Materialize {
		return nil, err
	}
	table, err := writer.Write(ctx, plan, name.database, name.table, before)
	if err == nil && plan.IsVersioned {
		table.Version = version
	}
	return table, err
}

// takeOver checks a table that has not changed since an earlier export. A followed branch spares the
// registry that; any other export mends what has happened to the table there.
func (r *run) takeOver(ctx context.Context, entry *catalog.Entry, table *symlink.Table, from int64) error {
	r.mu.Lock()
	skip := r.isAutomatic && from == r.predecessor
	r.asBefore[entry.ID] = skip
	r.mu.Unlock()
	if skip || r.registry == nil {
		return nil
	}
	return r.registry.Check(ctx, r.registered(r.nameOf(entry.Name), table))
}

func (r *run) plan(ctx context.Context, entry *catalog.Entry) (*symlink.Plan, error) {
	table, err := hivetable.Of(r.reader, entry)
	if err != nil {
		return nil, err
	}
	guard := r.config.FileAccess.Guard(r.caller, r.reader, entry.Name)
	err = r.config.Formats.CheckContents(ctx, format.Version{Reader: r.reader, Entry: entry}, guard, guard.CheckCopy)
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, invalid("%w", err)
	} else if err != nil {
		return nil, err
	}
	if entry.Format == catalog.Hive {
		return symlink.PlanHive(ctx, r.config.Files, table, r.Unpartitioned)
	}
	file, err := r.config.Iceberg.Files().Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	return symlink.PlanIceberg(ctx, guard.ForCopying(), file, r.Unpartitioned)
}

// claim marks a definition as this destination's, and refuses one that could not be registered.
func (r *run) claim(ctx context.Context, name exportedName, definition *metastore.Table) error {
	definition.Parameters[registry.OwnerParameter], definition.Parameters[commitParameter] = r.destination, r.reader.Commit.ID.String()
	table := &registry.Table{Database: name.database, Name: name.table, Definition: *definition}
	if r.Kind == Symlink {
		if err := registry.CheckDefinition(table); err != nil {
			return err
		}
	}
	if r.registry == nil {
		return nil
	}
	return r.registry.Check(ctx, table)
}

func (r *run) describeIceberg(ctx context.Context, entry *catalog.Entry) (*symlink.Table, error) {
	guard := r.config.FileAccess.Guard(r.caller, r.reader, entry.Name)
	file, err := r.config.Iceberg.ExportedFile(ctx, guard.ForCopying(), entry, r.destination)
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, invalid("%w", err)
	} else if err != nil {
		return nil, err
	}
	definition := metastore.Table{
		Type:       metastore.ExternalTable,
		Storage:    metastore.Storage{Columns: hivetable.ColumnsOf(file.Table.CurrentSchema(), nil), Location: files.Standard(file.Table.Location)},
		Parameters: map[string]string{"table_type": "ICEBERG", hive.MetadataParameter: files.Standard(file.Location)},
	}
	if comment := file.Table.Properties["comment"]; comment != "" {
		definition.Parameters["comment"] = comment
	}
	if err := r.claim(ctx, r.nameOf(entry.Name), &definition); err != nil {
		return nil, err
	}
	return &symlink.Table{Definition: definition}, nil
}

func summarize(entry *catalog.Entry, name exportedName, table *symlink.Table, directory string) Table {
	summary := Table{Source: entry.Name, Database: name.database, Name: name.table, Location: table.Definition.Storage.Location, Notes: table.Notes}
	if location := table.Definition.Parameters[hive.MetadataParameter]; location != "" {
		summary.Location = location
	}
	for _, manifest := range table.Manifests {
		if summary.Files += manifest.Files; manifest.Values != nil {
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

package tablecheck

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// reader keeps what outlives an attempt to commit a change of one table.
type reader struct {
	*Checker
	guard     *fileaccess.Guard
	scanner   *rows.Scanner
	workspace *manifest.Workspace
	splits    map[string]*splitFile
	// drafts holds new quarantine tables, by the UUID of their table.
	drafts map[string]*metadata.Table
	// searches holds the last for the duplicates of each key.
	searches map[string]*keySearch
}

// NewRowReader does no I/O.
func (c *Checker) NewRowReader(guard *fileaccess.Guard, scanner *rows.Scanner) (format.RowReader, error) {
	return &reader{
		Checker: c, guard: guard, scanner: scanner, workspace: manifest.NewWorkspace(guard.ForReading()),
		splits: map[string]*splitFile{}, drafts: map[string]*metadata.Table{}, searches: map[string]*keySearch{},
	}, nil
}

// version is a table before or after a change.
type version struct {
	*reader
	entry   *catalog.Entry
	table   *metadata.Table
	list    manifest.List
	deletes *manifest.Index
	data    *datafile.Table
}

func (r *reader) Open(ctx context.Context, entry *catalog.Entry) (format.TableRows, error) {
	file, err := r.files.Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	file.AllowIn(r.guard)
	list, deletes, err := r.workspace.WithDeletes(ctx, file.Table)
	if err != nil {
		return nil, err
	}
	data := datafile.Open(ctx, r.guard.ForReading(), file)
	return &version{reader: r, entry: entry, table: file.Table, list: list, deletes: deletes, data: data}, nil
}

func (v *version) Close() { v.data.Close() }

func (v *version) Fields() []*metadata.Field { return v.table.CurrentSchema().Fields }

func (v *version) dataManifests() manifest.List { return v.list.Without(v.list.Deletes()) }

func (v *version) dataFiles(ctx context.Context) ([]*manifest.Entry, error) {
	return v.workspace.Entries(ctx, v.dataManifests())
}

func (v *version) HasSameRows(earlier format.TableRows, ids []int) bool {
	before, _ := earlier.(*version)
	return before != nil && !v.remaps(before, ids) &&
		len(before.list.Without(v.list))+len(v.list.Without(before.list)) == 0
}

func (v *version) CountChanges(ctx context.Context, earlier format.TableRows) (_, _ *format.Totals, err error) {
	before, _ := earlier.(*version)
	delta, err := v.workspace.Diff(ctx, cmp.Or(before, &version{}).list, v.list)
	if err != nil {
		return nil, nil, err
	}
	return totalsOf(delta.Added), totalsOf(delta.Removed), nil
}

func totalsOf(files []*manifest.Entry) *format.Totals {
	sum := manifest.Sum(files)
	return &format.Totals{Rows: sum.Rows, FileRows: sum.Rows, DataFiles: sum.DataFiles, DeleteFiles: sum.DeleteFiles}
}

// Count opens no manifest of a table without deletes.
func (v *version) Count(ctx context.Context) (count int64, err error) {
	lacksCounts := func(m *manifest.Manifest) bool { return m.AddedRows < 0 || m.ExistingRows < 0 }
	if len(v.deletes.All) > 0 || slices.ContainsFunc(v.list, lacksCounts) {
		files, err := v.dataFiles(ctx)
		if err != nil {
			return 0, err
		}
		return v.countLive(ctx, files)
	}
	for _, m := range v.dataManifests() {
		count += m.AddedRows + m.ExistingRows
	}
	return count, nil
}

// countLive reads only the files of which manifests cannot tell how many rows are deleted.
func (v *version) countLive(ctx context.Context, files []*manifest.Entry) (count int64, err error) {
	var unknown []*manifest.Entry
	for _, file := range files {
		switch deletes := v.deletes.Applying(file); {
		case len(deletes) == 0:
			count += file.Rows
		case len(deletes) == 1 && deletes[0].IsVector:
			count += file.Rows - deletes[0].Rows
		default:
			unknown = append(unknown, file)
		}
	}
	all, err := v.examine(ctx, unknown, nil)
	for _, examined := range all {
		count += examined.Rows
	}
	return count, err
}

// examine reads those of the files that no earlier attempt has read with the same deletes, schema and rules.
func (v *version) examine(ctx context.Context, files []*manifest.Entry, rules []rows.Rule) ([]rows.Examined, error) {
	return v.examineSome(ctx, files, rules, everyRow)
}

func (v *version) examineSome(
	ctx context.Context, files []*manifest.Entry, rules []rows.Rule, chosen selection,
) ([]rows.Examined, error) {
	common := v.digest(rules)
	plan := func(ctx context.Context, file *manifest.Entry) (any, func() (rows.Examined, error)) {
		deletes, judged := v.deletes.Applying(file), chosen(file)
		key := fmt.Appendf(nil, "%x %#v %#v %x", common, file.FileID, file.Partition, judged)
		for _, d := range deletes {
			key = fmt.Appendf(key, " %#v", d.FileID)
		}
		return sha256.Sum256(key), func() (rows.Examined, error) {
			return v.data.ExamineSome(ctx, file, deletes, rules, judged)
		}
	}
	return rows.ScanAll(ctx, v.scanner, files, plan)
}

// digest stands for all that decides, beside a file and its deletes, what some rules find in it.
func (v *version) digest(rules []rows.Rule) [sha256.Size]byte {
	schema, _ := v.table.CurrentSchema().MarshalJSON() // neither can fail
	conditions, _ := json.Marshal(rules)
	return sha256.Sum256(fmt.Appendf(schema, "%s %q", conditions, v.mapping()))
}

func setOf(files []*manifest.Entry) func(*manifest.Entry) bool {
	set := make(map[manifest.FileID]bool, len(files))
	for _, file := range files {
		set[file.FileID] = true
	}
	return func(file *manifest.Entry) bool { return set[file.FileID] }
}

package check

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// subject is a name that a change touches and some checks cover. Readers know a table by its name, so one
// that takes another's place is compared with that.
type subject struct {
	name catalog.Name
	// before and after are the tables that have the name, or nil.
	before, after *catalog.Entry
	changes       []catalog.Change
	checks        []*policy.Check
	// settled holds the checks whose offenders were quarantined.
	settled map[*policy.Check]bool

	// What follows is read when first needed.
	versions [2]*version
	added    *addedRows
}

func (in *inspection) subjectsOf(changes []catalog.Change) (subjects []*subject) {
	byName := map[string]*subject{}
	for _, change := range changes {
		for side, entry := range []*catalog.Entry{change.From, change.To} {
			if entry == nil {
				continue
			}
			s := byName[entry.Name.Key()]
			if s == nil {
				s = in.newSubject(entry.Name)
				byName[entry.Name.Key()], subjects = s, append(subjects, s)
			}
			if !slices.Contains(s.changes, change) {
				s.changes = append(s.changes, change)
			}
			if entry.Kind == catalog.Table {
				*[]**catalog.Entry{&s.before, &s.after}[side] = entry
			}
		}
	}
	return slices.DeleteFunc(subjects, func(s *subject) bool { return len(s.checks) == 0 })
}

func (in *inspection) newSubject(name catalog.Name) *subject {
	checks := slices.DeleteFunc(slices.Clone(in.checks), func(c *policy.Check) bool { return !c.Covers(name) })
	return &subject{name: name, checks: checks, settled: map[*policy.Check]bool{}}
}

// tablesOf returns the names in a namespace that a check covers.
func tablesOf(subjects []*subject, c *policy.Check) (names []catalog.Name) {
	for _, s := range subjects {
		if len(s.name) > 1 && slices.Contains(s.checks, c) {
			names = append(names, s.name)
		}
	}
	return names
}

// release ends the subject's child processes, and forgets what it has read.
func (s *subject) release() {
	for _, v := range s.versions {
		if v != nil {
			v.data.Close()
		}
	}
	s.versions, s.added = [2]*version{}, nil
}

// version is an Iceberg table before or after the change.
type version struct {
	*metadata.Table
	file      *metafile.File
	guard     *fileaccess.Guard
	workspace *manifest.Workspace
	data      *datafile.Table
	list      manifest.List
	deletes   *manifest.Index
}

var errNotIceberg = errors.New("Tarn reads only the rows of Iceberg tables: use a sql check, and name this table under except") //nolint:staticcheck // a name

func (in *inspection) before(ctx context.Context, s *subject) (*version, error) {
	return in.open(ctx, &s.versions[0], s.before)
}

func (in *inspection) after(ctx context.Context, s *subject) (*version, error) {
	return in.open(ctx, &s.versions[1], s.after)
}

// guardFor also knows the tables that a merge brings, which may own files of this one.
func (in *inspection) guardFor(ctx context.Context, caller catalog.Caller, table catalog.Name) (*fileaccess.Guard, error) {
	guard := in.config.FileAccess.Guard(caller, in.start, table)
	if in.publication.Source == nil {
		return guard, nil
	}
	source, err := in.config.Catalog.ReadCommit(ctx, in.publication.Source.ID)
	if err != nil {
		return nil, err
	}
	guard.AlsoLookIn(source)
	return guard, nil
}

func (in *inspection) open(ctx context.Context, cached **version, entry *catalog.Entry) (*version, error) {
	if *cached != nil || entry == nil {
		return *cached, nil
	} else if entry.Format != catalog.Iceberg {
		return nil, errNotIceberg
	}
	files := in.config.Iceberg.Files()
	file, err := files.Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	key := entry.Name.Key()
	if in.guards[key] == nil {
		guard, err := in.guardFor(ctx, in.caller, entry.Name)
		if err != nil {
			return nil, err
		}
		in.guards[key], in.workspaces[key] = guard, manifest.NewWorkspace(guard.ForReading())
	}
	v := &version{Table: file.Table, file: file, guard: in.guards[key], workspace: in.workspaces[key]}
	file.AllowIn(v.guard)
	if v.list, err = v.workspace.List(ctx, v.CurrentSnapshot()); err != nil {
		return nil, err
	}
	deletes, err := v.workspace.Entries(ctx, v.list.Deletes())
	if err != nil {
		return nil, err
	}
	v.deletes = manifest.IndexOf(v.Table, func(*manifest.Entry) bool { return true }, deletes)
	v.data = datafile.Open(ctx, v.guard.ForReading(), file)
	*cached = v
	return v, nil
}

func (v *version) dataFiles(ctx context.Context) ([]*manifest.Entry, error) {
	return v.workspace.Entries(ctx, v.list.Without(v.list.Deletes()))
}

// earlier returns the same table before the change, or nil if the name was another's, or nobody's.
func (in *inspection) earlier(ctx context.Context, s *subject) (*version, error) {
	if s.before == nil || s.before.ID != s.after.ID || s.before.Format != catalog.Iceberg {
		return nil, nil
	}
	v, err := in.before(ctx, s)
	if err != nil && !isPassing(ctx, err) {
		return nil, nil //nolint:nilerr // a restore is how a table with lost files is mended
	}
	return v, err
}

// keepsRows reports whether the change leaves the table's files alone, and how some of its columns are read.
func (in *inspection) keepsRows(ctx context.Context, s *subject, columns ...string) (bool, error) {
	after, err := in.after(ctx, s)
	if err != nil {
		return false, err
	}
	before, err := in.earlier(ctx, s)
	if before == nil {
		return false, err
	}
	var ids []int
	for _, column := range columns {
		if field, err := findColumn(after.CurrentSchema(), column); err == nil {
			ids = append(ids, field.ID)
		}
	}
	if remaps(before, after, ids) {
		return false, nil
	}
	return len(before.list.Without(after.list))+len(after.list.Without(before.list)) == 0, nil
}

// findColumn ignores case, unless that leaves a choice.
func findColumn(schema *metadata.Schema, path string) (*metadata.Field, error) {
	var found []*metadata.Field
	for _, column := range schema.Columns() {
		if column.Path == path {
			return column.Field, nil
		} else if (catalog.Name{column.Path}).Key() == (catalog.Name{path}).Key() {
			found = append(found, column.Field)
		}
	}
	if len(found) != 1 {
		return nil, catalog.Errorf(catalog.Invalid, "the table has no column %s", path)
	}
	return found[0], nil
}

package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// column is one of an Iceberg or a Hive table, at any depth.
type column struct {
	// id is 0 where columns are known by name alone.
	id               int
	path, name, kind string
	isRequired       bool
}

var errHiddenColumns = errors.New("its columns are in its own log or properties, not in the metastore: name this table under except")

func (in *inspection) checkContract(ctx context.Context, s *subject, c *policy.Check) (finding, error) {
	if s.after == nil {
		if c.IsCompatible {
			return broken("the table is dropped or renamed"), nil
		}
		return passed("the table is gone"), nil
	}
	after, _, err := in.columnsOf(ctx, s.after, false)
	if errors.Is(err, errHiddenColumns) && in.publication.Source == nil {
		return passed("its columns change without a commit"), nil
	} else if err != nil {
		return finding{}, err
	}
	if in.isHiveWrite(ctx, s, after) {
		return passed("the change leaves its columns alone"), nil
	}
	var breaches []string
	for _, own := range after {
		for _, pattern := range c.Forbidden {
			if catalog.MatchPattern(pattern, own.name) || catalog.MatchPattern(pattern, own.path) {
				breaches = append(breaches, fmt.Sprintf("the column %s matches the forbidden %s", own.path, pattern))
			}
		}
	}
	if c.IsCompatible && s.before != nil {
		more, err := in.incompatibilities(ctx, s)
		if breaches = append(breaches, more...); err != nil {
			return finding{}, err
		}
	}
	if shown := 10; len(breaches) > shown {
		breaches = append(breaches[:shown], fmt.Sprintf("and %d more", len(breaches)-shown))
	} else if len(breaches) == 0 {
		return passed("its columns keep the contract"), nil
	}
	return broken("%s", strings.Join(breaches, "; ")), nil
}

// isHiveWrite reports whether a direct commit keeps a Hive table's columns. It records files that are written
// already, so a refusal would keep nothing out, and would stop every merge, which records them first.
func (in *inspection) isHiveWrite(ctx context.Context, s *subject, after []column) bool {
	if in.publication.Source != nil || s.after.Format == catalog.Iceberg || s.before == nil || s.before.ID != s.after.ID {
		return false
	}
	before, _, err := in.columnsOf(ctx, s.before, false)
	return err == nil && slices.Equal(before, after)
}

func (in *inspection) incompatibilities(ctx context.Context, s *subject) (breaches []string, err error) {
	asHive := s.before.Format != s.after.Format
	before, dropped, err := in.columnsOf(ctx, s.before, asHive)
	if err != nil {
		return nil, err
	}
	after, _, err := in.columnsOf(ctx, s.after, asHive)
	if err != nil {
		return nil, err
	}
	byPath, byID := map[string]*column{}, map[int]*column{}
	for i, own := range after {
		byPath[strings.ToLower(own.path)], byID[own.id] = &after[i], &after[i]
	}
	for _, old := range before {
		named := byPath[strings.ToLower(old.path)]
		now := named
		if old.id != 0 && s.before.ID == s.after.ID {
			now = byID[old.id]
		}
		if breach := compareColumns(old, now, named != nil); breach != "" {
			breaches = append(breaches, "the column "+old.path+" "+breach)
		}
	}
	for _, old := range dropped {
		if now := byPath[strings.ToLower(old.path)]; now != nil && (now.id != old.id || s.before.ID != s.after.ID) {
			breaches = append(breaches, fmt.Sprintf("the column %s reuses the name of an earlier one", now.path))
		}
	}
	return slices.Compact(breaches), nil
}

func compareColumns(old column, now *column, isNameTaken bool) string {
	switch {
	case now == nil && isNameTaken:
		return "is dropped, and its name reused"
	case now == nil:
		return "is dropped"
	case !strings.EqualFold(now.name, old.name):
		return "is renamed to " + now.name
	case now.kind != old.kind && !widens(old.kind, now.kind):
		return fmt.Sprintf("changes from %s to %s", old.kind, now.kind)
	case now.isRequired && !old.isRequired:
		return "is narrowed to NOT NULL"
	}
	return ""
}

func widens(from, to string) bool {
	integers := []string{"tinyint", "smallint", "int", "bigint"}
	return datatype.CanPromote(from, to) || from == "unknown" || slices.Contains(integers, from) && slices.Index(integers, from) < slices.Index(integers, to)
}

var hiveFieldName = regexp.MustCompile("[<,]\\s*`?([^<>,:`]+)`?\\s*:")

// columnsOf also returns the columns of earlier schemas whose names are free now.
func (in *inspection) columnsOf(ctx context.Context, entry *catalog.Entry, asHive bool) (columns, dropped []column, err error) {
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return nil, nil, err
	}
	hive := slices.Concat(table.Storage.Columns, table.PartitionKeys)
	if entry.Format == catalog.Iceberg {
		file, err := in.config.Iceberg.Files().Of(ctx, entry)
		if err != nil {
			return nil, nil, err
		} else if !asHive {
			columns, dropped = icebergColumns(file.Table)
			return columns, dropped, nil
		}
		hive = file.Table.CurrentSchema().HiveColumns(nil)
	} else if table.IsDelta() || len(hive) == 0 || hive[0].Name == "col" && hive[0].Type == "array<string>" {
		return nil, nil, errHiddenColumns
	}
	for _, own := range hive {
		columns = append(columns, column{path: own.Name, name: own.Name, kind: strings.ToLower(strings.ReplaceAll(own.Type, " ", ""))})
		for _, match := range hiveFieldName.FindAllStringSubmatch(own.Type, -1) {
			columns = append(columns, column{path: own.Name + "." + match[1], name: match[1]})
		}
	}
	return columns, nil, nil
}

func icebergColumns(table *metadata.Table) (columns, dropped []column) {
	seen := map[string]bool{}
	for i, schema := range append([]*metadata.Schema{table.CurrentSchema()}, table.Schemas...) {
		for _, c := range schema.Columns() {
			kind, _, _ := strings.Cut(c.Field.Type.String(), "<")
			own := column{c.Field.ID, c.Path, c.Field.Name, kind, c.Field.Required}
			if i == 0 {
				columns = append(columns, own)
			} else if !seen[strings.ToLower(c.Path)] {
				dropped = append(dropped, own)
			}
			seen[strings.ToLower(c.Path)] = true
		}
	}
	return columns, dropped
}

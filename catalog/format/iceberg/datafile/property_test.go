package datafile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// world draws nested schemas, rows for them and changes to them.
type world struct {
	t      *rapid.T
	lastID int
}

func (w *world) below(n int) int { return rapid.IntRange(0, n-1).Draw(w.t, "choice") }

func (w *world) field(name string, depth int) *metadata.Field {
	w.lastID++
	f := &metadata.Field{ID: w.lastID, Name: name, Required: name == "key" || w.below(3) == 0, Type: &metadata.Type{}}
	if name == "" {
		f.Name = fmt.Sprint("c", f.ID)
	}
	if depth > 0 {
		f.Type.Kind = metadata.Kind(w.below(4))
	}
	switch f.Type.Kind {
	case metadata.Primitive:
		f.Type.Primitive = []string{"int", "string"}[w.below(2)]
	case metadata.Struct:
		f.Type.Fields = []*metadata.Field{w.field("", depth-1), w.field("", depth-1)}
	case metadata.List:
		f.Type.Fields = []*metadata.Field{w.field("element", depth-1)}
	case metadata.Map:
		f.Type.Fields = []*metadata.Field{w.field("key", 0), w.field("value", depth-1)}
	}
	return f
}

func (w *world) evolved(old *metadata.Field) *metadata.Field {
	f := *old
	f.Type = &metadata.Type{Kind: old.Type.Kind, Primitive: old.Type.Primitive}
	for _, child := range old.Type.Fields {
		if f.Type.Kind != metadata.Struct {
			f.Type.Fields = append(f.Type.Fields, w.evolved(child))
			continue
		}
		next := w.evolved(child)
		switch w.below(8) {
		case 1:
			next.Name += "r"
		case 2:
			next = w.field("", 1)
			next.Required = false
		case 3:
			w.lastID++
			next = &metadata.Field{ID: w.lastID, Name: child.Name, Type: &metadata.Type{Primitive: "int"}, InitialDefault: json.RawMessage("7")}
		}
		f.Type.Fields = slices.Insert(f.Type.Fields, w.below(len(f.Type.Fields)+1), next)
	}
	return &f
}

// value returns one value as it is written, and as Iceberg reads it. A nil current was dropped.
func (w *world) value(old, current *metadata.Field) (written, read any) {
	if current == nil {
		current = old
	}
	if !old.Required && w.below(4) == 3 {
		return nil, nil
	}
	switch {
	case old.Type.Primitive == "int":
		written = w.below(100)
		return written, written
	case old.Type.Primitive == "string":
		written = strconv.Itoa(w.below(100))
		return written, written
	case old.Type.Kind == metadata.Struct:
		return w.record(old, current)
	}
	writtenItems, readItems := []any{}, []any{}
	for range w.below(3) {
		if old.Type.Kind == metadata.Map {
			written, read = w.record(old, current)
		} else {
			written, read = w.value(old.Type.Fields[0], current.Type.Fields[0])
		}
		writtenItems, readItems = append(writtenItems, written), append(readItems, read)
	}
	return writtenItems, readItems
}

func (w *world) record(old, current *metadata.Field) (written, read map[string]any) {
	written, read = map[string]any{}, map[string]any{}
	byID := map[int]*metadata.Field{}
	for _, f := range current.Type.Fields {
		byID[f.ID], read[f.Name] = f, f.InitialDefault
	}
	for _, f := range old.Type.Fields {
		var now any
		if written[f.Name], now = w.value(f, byID[f.ID]); byID[f.ID] != nil {
			read[byID[f.ID].Name] = now
		}
	}
	return written, read
}

func TestAnyNestedEvolutionGivesIcebergsRows(t *testing.T) {
	shared := newLake(t)
	rapid.Check(t, func(t *rapid.T) {
		l, w := shared.in(t), &world{t: t}
		old := &metadata.Field{Type: &metadata.Type{Kind: metadata.Struct, Fields: []*metadata.Field{w.field("", 3), w.field("", 1)}}}
		current, meta := w.evolved(old), tableWith("", "")
		meta.Schemas[0].Fields, meta.Schemas[1].Fields, meta.LastColumnID = old.Type.Fields, current.Type.Fields, w.lastID
		rows, want, deleted := []any{}, []any{}, []uint64{}
		for position := range 1 + w.below(7) {
			written, read := w.record(old, current)
			if rows = append(rows, written); w.below(4) == 3 {
				deleted = append(deleted, uint64(position))
			} else {
				want = append(want, read)
			}
		}
		asJSON := func(value any) string {
			text, err := json.Marshal(value)
			require.NoError(t, err)
			return string(text)
		}
		data := l.writeArrow(l.arrowSchema(meta.Schemas[0], true), asJSON(rows))
		require.JSONEq(t, asJSON(want), l.rewrite(meta, data, l.vector(data.Path, deleted...)))
		require.JSONEq(t, asJSON(want), l.head(meta, data, l.vector(data.Path, deleted...)))
	})
}

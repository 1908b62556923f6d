package metadata

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const unsortedOrderID = 0

// SortOrder says how rows are sorted within files.
type SortOrder struct {
	ID     int
	Fields []SortField

	unknown unknownFields
}

// SortField is one sort key.
type SortField struct {
	SourceID  int
	Transform string
	Direction string // asc or desc
	NullOrder string // nulls-first or nulls-last

	unknown unknownFields
}

// Same reports whether two orders are equal apart from their ids.
func (o *SortOrder) Same(other *SortOrder) bool {
	return slices.EqualFunc(o.Fields, other.Fields, func(a, b SortField) bool {
		a.unknown = b.unknown
		return a == b
	})
}

// UnmarshalJSON reads an order of a request, which may leave out its id.
func (o *SortOrder) UnmarshalJSON(data []byte) error {
	return decodeInto(o, data, "write-order", readSortOrder)
}

func readSortOrder(v value) *SortOrder {
	o := v.object()
	return &SortOrder{orZero(nullable(o.get("order-id"), value.int)), list(o.get("fields"), readSortField), o.unknown()}
}

func readStoredSortOrder(v value) *SortOrder {
	v.object().get("order-id").int()
	return readSortOrder(v)
}

func readSortField(v value) SortField {
	o := v.object()
	return SortField{
		SourceID:  o.get("source-id").int(),
		Transform: readTransform(o.get("transform")),
		Direction: datatype.LowerASCII(o.get("direction").text()),
		NullOrder: datatype.LowerASCII(o.get("null-order").text()),
		unknown:   o.unknown(),
	}
}

func (o *SortOrder) write(w *writer) {
	w.open()
	w.key("order-id").int(o.ID)
	writeList(w.key("fields"), o.Fields, SortField.write)
	w.close(o.unknown)
}

func (f SortField) write(w *writer) {
	w.open()
	w.key("transform").text(f.Transform)
	w.key("source-id").int(f.SourceID)
	w.key("direction").text(f.Direction)
	w.key("null-order").text(f.NullOrder)
	w.close(f.unknown)
}

// validate checks the order, and if it is in use, that it fits the current schema.
func (o *SortOrder) validate(columns columnIndex, inUse bool) error {
	if (o.ID == unsortedOrderID) != (len(o.Fields) == 0) {
		return invalid("Invalid sort order %d: id 0 is for the unsorted order, and for no other", o.ID)
	}
	if len(o.Fields) > maxLayoutFields {
		return invalid("Invalid sort order: more than %d fields", maxLayoutFields)
	}
	for _, f := range o.Fields {
		var source *Field
		if inUse {
			source = columns.byID[f.SourceID].Field
		}
		switch {
		case f.Direction != "asc" && f.Direction != "desc":
			return invalid("Invalid sort direction: %.80s", f.Direction)
		case f.NullOrder != "nulls-first" && f.NullOrder != "nulls-last":
			return invalid("Invalid null order: %.80s", f.NullOrder)
		case inUse && source == nil || !fitsInt32(f.SourceID):
			return invalid("Cannot find source column for sort field: %s(%d)", f.Transform, f.SourceID)
		case source != nil && source.Type.Kind != Primitive:
			return invalid("Cannot sort by non-primitive source field: %s", source.Name)
		}
		if err := checkTransform(f.Transform, source); err != nil {
			return err
		}
	}
	return nil
}

package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const (
	noID = -1
	// Each column has a buffer, which is smaller if there are many.
	readBufferBytes    = 1 << 20
	minReadBufferBytes = 32 << 10
	allReadBufferBytes = 32 << 20
)

// source is an open Parquet file, or a Parquet copy of an Avro file.
type source struct {
	host   *childprocess.Host
	path   string
	reader *file.Reader
	root   *node
	leaves int
	hasIDs bool
	// isMapped means that the ids come from the table's name mapping, or from the order of the columns.
	isMapped  bool
	constants map[int]Constant
	// skipsGroup, unless nil, spares a scan the row groups whose positions hold nothing for it.
	skipsGroup func(from, to int64) bool
	// transcoded holds the copy, and is nil for a Parquet file.
	transcoded *childprocess.Scratch
}

// node is a field of a file in Iceberg's terms: a list has one child, and a map two.
type node struct {
	name     string
	id       int
	kind     datatype.Kind
	children []*node
	// stored is the type of a primitive, and describes a group that Iceberg has no type for.
	stored string
	// leaf is the index of the node's first Parquet column.
	leaf int
	// The node is not null from the definition level def on, and lies in rep lists and maps.
	def, rep int16
	// nearID is the id that the name mapping would give the node if it ignored case.
	nearID int
}

func openSource(host *childprocess.Host, path, nameMapping string) (*source, error) {
	return openFirstRows(host, path, nameMapping, math.MaxInt64)
}

// openFirstRows may leave out the rows after maxRows, which saves copying all of an Avro file.
func openFirstRows(host *childprocess.Host, path, nameMapping string, maxRows int64) (_ *source, err error) {
	s := &source{host: host, path: path, root: &node{kind: datatype.Struct}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := s.openReader(maxRows); err != nil {
		return nil, err
	}
	s.addChildren(s.root, s.reader.MetaData().Schema.Root(), 0, 0)
	s.isMapped = !s.hasIDs && nameMapping != ""
	if s.isMapped {
		var mapping []*datatype.MappedField
		if err := json.Unmarshal([]byte(nameMapping), &mapping); err != nil {
			return nil, catalog.Invalidf("the table's property %s is no name mapping: %w",
				datatype.NameMappingProperty, err)
		}
		s.root.applyMapping(mapping)
	}
	return s, nil
}

// openReader tries Parquet first, so that the usual file costs no further request to its store.
func (s *source) openReader(maxRows int64) error {
	remote, err := s.host.Open(s.path)
	if err != nil {
		return err
	}
	if remote.Size() <= readBufferBytes { // one request to its store, and not one for each column
		whole := make([]byte, remote.Size())
		if _, err := io.ReadFull(remote, whole); err != nil {
			return err
		}
		remote = io.NewSectionReader(bytes.NewReader(whole), 0, remote.Size())
	}
	properties := parquet.NewReaderProperties(nil)
	properties.BufferedStreamEnabled, properties.BufferSize = true, readBufferBytes
	s.reader, err = file.NewParquetReader(remote, file.WithReadProps(properties))
	if err == nil {
		columns := int64(max(s.reader.MetaData().Schema.NumColumns(), 1))
		properties.BufferSize = min(max(allReadBufferBytes/columns, minReadBufferBytes), readBufferBytes)
		return nil
	}
	if !isAvro(remote) {
		return fmt.Errorf("%s is damaged, or neither Parquet nor Avro: %w", s.path, err)
	}
	s.transcoded, err = s.host.NewScratch()
	if err == nil {
		err = transcodeAvro(remote, s.transcoded, maxRows)
	}
	if err != nil {
		return fmt.Errorf("the Avro file %s: %w", s.path, err)
	}
	s.reader, err = file.NewParquetReader(s.transcoded.Written(), file.WithReadProps(properties))
	return err
}

// close frees the file before the job ends.
func (s *source) close() {
	if s.transcoded != nil {
		s.transcoded.Close()
	}
	s.host.Close(s.path)
}

// identifyByPosition gives ids to a file that has none, in a table without a name mapping. Iceberg's Java reader
// then counts the columns from 1, and other readers go by name. So it does nothing unless both come to the same.
func (s *source) identifyByPosition(fields []*datatype.Field) {
	if s.hasIDs || s.isMapped {
		return
	}
	for i, child := range s.root.children {
		byID := slices.IndexFunc(fields, func(field *datatype.Field) bool { return field.ID == i+1 })
		byName := slices.IndexFunc(fields, func(field *datatype.Field) bool { return field.Name == child.name })
		if byID != byName || byID >= 0 && child.kind != datatype.Primitive {
			return
		}
	}
	for i, child := range s.root.children {
		child.id = i + 1
	}
	s.isMapped = true
}

func (s *source) addChildren(parent *node, group *schema.GroupNode, def, rep int16) {
	for i := range group.NumFields() {
		field := group.Field(i)
		child := s.newNode(field, def, rep)
		if field.RepetitionType() == parquet.Repetitions.Repeated {
			child.kind, child.stored, child.children = datatype.Primitive, "a repeated field outside a list", nil
		}
		if s.leaves > child.leaf { // an empty group holds nothing
			parent.children = append(parent.children, child)
		}
	}
}

func (s *source) newNode(field schema.Node, def, rep int16) *node {
	if field.RepetitionType() == parquet.Repetitions.Optional {
		def++
	}
	id := max(int(field.FieldID()), noID)
	n := &node{name: field.Name(), id: id, nearID: noID, leaf: s.leaves, def: def, rep: rep}
	s.hasIDs = s.hasIDs || n.id != noID
	group, isGroup := field.(*schema.GroupNode)
	if !isGroup {
		n.stored = storedType(s.reader.MetaData().Schema.Column(s.leaves))
		s.leaves++
		return n
	}
	var repeated schema.Node
	if group.NumFields() == 1 && group.Field(0).RepetitionType() == parquet.Repetitions.Repeated {
		repeated = group.Field(0)
	}
	entry, _ := repeated.(*schema.GroupNode)
	switch annotation := group.ConvertedType(); {
	case annotation == schema.ConvertedTypes.List && repeated != nil:
		n.kind = datatype.List
		// Parquet's rules for older writers, whose repeated field is the element itself.
		if entry == nil || entry.NumFields() != 1 || entry.Name() == "array" || entry.Name() == n.name+"_tuple" {
			n.children = []*node{s.newNode(repeated, def+1, rep+1)}
		} else {
			s.addChildren(n, entry, def+1, rep+1)
		}
	case (annotation == schema.ConvertedTypes.Map || annotation == schema.ConvertedTypes.MapKeyValue) && entry != nil:
		n.kind = datatype.Map
		s.addChildren(n, entry, def+1, rep+1)
	default:
		n.kind = datatype.Struct
		s.addChildren(n, group, def, rep)
	}
	return n
}

var partNames = map[datatype.Kind][]string{datatype.List: {"element"}, datatype.Map: {"key", "value"}}

func (n *node) applyMapping(mapping []*datatype.MappedField) {
	for i, child := range n.children {
		name := child.name
		if parts := partNames[n.kind]; i < len(parts) {
			name = parts[i]
		}
		for _, mapped := range mapping {
			switch {
			case mapped == nil || mapped.ID == nil:
			case slices.Contains(mapped.Names, name):
				child.id = *mapped.ID
				child.applyMapping(mapped.Fields)
			case slices.ContainsFunc(mapped.Names, func(other string) bool { return strings.EqualFold(other, name) }):
				child.nearID = *mapped.ID
			}
		}
	}
}

// find returns the child that Iceberg reads for the i-th field of the node's type, or nil. A problem is
// why Iceberg's readers would fail on that field, or not agree.
func (n *node) find(i int, field *datatype.Field, path string) (found *node, problem string) {
	for j, child := range n.children {
		switch {
		case n.kind == datatype.Struct && child.id != field.ID, n.kind != datatype.Struct && i != j:
		case found != nil:
			return nil, fmt.Sprintf("the column %s is stored twice, as %s and %s", path, found.name, child.name)
		case child.id != field.ID && child.id != noID:
			return nil, fmt.Sprintf("the column %s is stored under another field id", path)
		default:
			found = child
		}
	}
	if found == nil {
		for _, child := range n.children {
			if child.id == noID && child.nearID == field.ID {
				return nil, fmt.Sprintf("the column %s is stored as %s, which the name mapping has only in "+
					"another case, so that Iceberg's readers disagree", path, child.name)
			}
		}
		return nil, ""
	}
	fits := found.kind == field.Type.Kind
	stored := "a " + found.kind.String()
	switch found.kind {
	case datatype.Primitive:
		convert, _ := conversion(found.stored, field.Type.Primitive)
		fits, stored = fits && convert != nil, found.stored
	case datatype.List, datatype.Map:
		fits = fits && len(found.children) == len(field.Type.Fields)
	}
	if !fits && found.stored != unknown {
		return nil, fmt.Sprintf("the column %s is stored as %s, which cannot be read as %s", path, stored, field.Type)
	}
	return found, ""
}

// PathTo returns a primitive field inside copies of the structs that hold it, all optional, and its type.
func PathTo(fields []*datatype.Field, id int) (top *datatype.Field, primitive string) {
	for _, field := range fields {
		switch {
		case field.ID == id && field.Type.Kind == datatype.Primitive:
			top = &datatype.Field{ID: id, Name: field.Name, Type: field.Type, InitialDefault: field.InitialDefault}
			return top, field.Type.Primitive
		case field.Type.Kind == datatype.Struct:
			if inner, primitive := PathTo(field.Type.Fields, id); inner != nil {
				return &datatype.Field{ID: field.ID, Name: field.Name, Type: structOf(inner)}, primitive
			}
		}
	}
	return nil, ""
}

func structOf(fields ...*datatype.Field) *datatype.Type {
	return &datatype.Type{Kind: datatype.Struct, Fields: fields}
}

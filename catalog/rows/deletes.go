package rows

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/apache/iceberg-go/table/dv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/lru"
)

var positionFields = []*datatype.Field{
	{ID: 2147483546, Name: "file_path", Required: true, Type: &datatype.Type{Primitive: "string"}},
	{ID: 2147483545, Name: "pos", Required: true, Type: &datatype.Type{Primitive: "long"}},
}

// deletions are the deletes of one data file.
type deletions struct {
	positions *dv.RoaringPositionBitmap
	sets      []*keySet
	// keyFields are what covers needs to read of a data file.
	keyFields []*datatype.Field
}

// keySet holds all equality deletes that compare the same columns.
type keySet struct {
	fields, leaves []*datatype.Field
	// name has the ids and types of the leaves.
	name string
	// Small files' keys are gathered in one map. Those of large ones are shared, and not copied.
	gathered map[string]struct{}
	shared   []map[string]struct{}
	key      []byte
}

// deleteFile is what a file of deletes holds: positions by their data file, or keys.
type deleteFile struct {
	positions map[string]*dv.RoaringPositionBitmap
	keys      map[string]struct{}
	rows      int64
}

// maxDeletedKeys bounds the equality deletes of one file that are held in memory.
const maxDeletedKeys = 4_000_000

// deleteCache keeps a job from reading a delete file again for each data file that it applies to.
type deleteCache = lru.Cache[string, *deleteFile]

func newDeleteCache() *deleteCache {
	const rowsOfOverhead = 8
	weigh := func(file *deleteFile) int { return int(file.rows) + rowsOfOverhead }
	return lru.New[string](maxDeletedKeys+rowsOfOverhead, weigh)
}

// currentDeletes belongs to the Reader that this child process serves.
var currentDeletes struct {
	sync.Mutex
	reader uint64
	cache  *deleteCache
}

// deleteCacheOf returns the cache that the jobs of one Reader share. In a table of upserts, each delete file applies to
// all older data files. The next Reader starts afresh, since it may have no right to the same files.
func deleteCacheOf(reader uint64) *deleteCache {
	currentDeletes.Lock()
	defer currentDeletes.Unlock()
	if currentDeletes.cache == nil || currentDeletes.reader != reader {
		currentDeletes.reader, currentDeletes.cache = reader, newDeleteCache()
	}
	return currentDeletes.cache
}

func loadDeletions(host *childprocess.Host, data File, cache *deleteCache) (*deletions, error) {
	d := &deletions{positions: dv.NewRoaringPositionBitmap()}
	hasManyKeys := countDeletedKeys(data.Deletes) > maxDeletedKeys
	for _, file := range data.Deletes {
		var err error
		switch {
		case file.IsVector:
			err = d.addVector(host, file)
		case file.Keys == nil || !hasManyKeys:
			err = d.addFile(host, file, data, cache)
		}
		if err != nil {
			return nil, fmt.Errorf("its delete file %s: %w", file.Path, err)
		}
	}
	if hasManyKeys {
		return d, d.addManyKeys(host, data)
	}
	return d, nil
}

func (d *deletions) addFile(host *childprocess.Host, file DeleteFile, data File, cache *deleteCache) (err error) {
	var set *keySet
	name := file.Path
	if file.Keys != nil {
		set = d.setFor(file.Keys)
		name += " " + set.name
	}
	content, isCached := cache.Get(name)
	if !isCached {
		content, err = readDeleteFile(host, file, set, data.NameMapping)
		if err != nil {
			return err
		}
		cache.Set(name, content)
	}
	if set != nil {
		set.add(content.keys)
	} else if positions := content.positions[data.Path]; positions != nil {
		d.positions.Or(positions)
	}
	return nil
}

// readDeleteFile reads positions if set is nil.
func readDeleteFile(host *childprocess.Host, file DeleteFile, set *keySet, nameMapping string) (*deleteFile, error) {
	if set == nil {
		nameMapping = ""
	}
	s, err := openSource(host, file.Path, nameMapping)
	if err != nil {
		return nil, err
	}
	defer s.close()
	content := &deleteFile{rows: file.Rows}
	if set == nil {
		content.positions, err = readPositions(s, file.Rows)
	} else {
		content.keys = map[string]struct{}{}
		err = set.eachKey(s, file.Rows, func(key []byte) { content.keys[string(key)] = struct{}{} })
	}
	return content, err
}

func (d *deletions) addVector(host *childprocess.Host, file DeleteFile) error {
	blob, err := readVector(host, file)
	if err != nil {
		return err
	}
	vector, err := dv.DeserializeDV(blob, file.Rows)
	if err == nil {
		d.positions.Or(vector)
	}
	return err
}

func readPositions(s *source, rows int64) (map[string]*dv.RoaringPositionBitmap, error) {
	columns, err := s.project(positionFields)
	if err != nil {
		return nil, err
	}
	byPath := map[string]*dv.RoaringPositionBitmap{}
	var positions *dv.RoaringPositionBitmap
	var isValid bool
	onPath := func(c cell) {
		positions, isValid = byPath[string(c.bytes)], c.hasValue
		if positions == nil {
			positions = dv.NewRoaringPositionBitmap()
			byPath[string(c.bytes)] = positions
		}
	}
	onPosition := func(c cell) {
		isValid = isValid && c.hasValue && c.number >= 0
		if isValid {
			positions.Set(uint64(c.number))
		}
	}
	return byPath, s.scan(columns, rows, func(_ int64, cursors []*cursor) error {
		err := errors.Join(cursors[0].nextRow(onPath), cursors[1].nextRow(onPosition))
		if err == nil && !isValid {
			err = errors.New("a row has no path or no position")
		}
		return err
	})
}

// DeletedFrom returns the data files that a Parquet or Avro file of position deletes names.
func (r *Reader) DeletedFrom(ctx context.Context, deletes DeleteFile) ([]string, error) {
	return run[[]string](ctx, r, job{File: File{Path: deletes.Path, Rows: deletes.Rows}, Task: deletedFromTask}, nil)
}

func (s *source) deletedFrom(rows int64) ([]string, error) {
	byPath, err := readPositions(s, rows)
	return slices.Collect(maps.Keys(byPath)), err
}

func (d *deletions) setFor(fields []*datatype.Field) *keySet {
	set := &keySet{fields: fields, gathered: map[string]struct{}{}}
	for _, field := range fields {
		for field.Type.Kind != datatype.Primitive {
			field = field.Type.Fields[0]
		}
		set.leaves = append(set.leaves, field)
		set.name += fmt.Sprint(field.ID, field.Type.Primitive, " ")
	}
	for _, known := range d.sets {
		if known.name == set.name {
			return known
		}
	}
	d.sets, d.keyFields = append(d.sets, set), append(d.keyFields, fields...)
	return set
}

func (k *keySet) add(keys map[string]struct{}) {
	const largeFileKeys = 10_000
	if len(keys) >= largeFileKeys {
		k.shared = append(k.shared, keys)
	} else {
		maps.Copy(k.gathered, keys)
	}
}

func (k *keySet) hasKey() bool {
	_, has := k.gathered[string(k.key)]
	for i := 0; i < len(k.shared) && !has; i++ {
		_, has = k.shared[i][string(k.key)]
	}
	return has
}

// eachKey reads a file of deletes. A key lasts until the next.
func (k *keySet) eachKey(s *source, rows int64, visit func(key []byte)) error {
	columns, err := s.project(k.fields)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.convert == nil {
			return catalog.Invalidf("it lacks the column %s, which it is to compare", c.path)
		}
	}
	return s.scan(columns, rows, func(_ int64, cursors []*cursor) error {
		err := k.readKey(cursors)
		visit(k.key)
		return err
	})
}

// readKey sets k.key to bytes that are equal for equal rows. As in Iceberg, null equals null and NaN equals NaN.
func (k *keySet) readKey(cursors []*cursor) error {
	k.key = k.key[:0]
	return readRow(cursors[:len(k.leaves)], func(i int, c cell) {
		switch primitive := k.leaves[i].Type.Primitive; {
		case !c.hasValue:
			k.key = append(k.key, 0)
		case isFloat(primitive) && math.IsNaN(floatOf(c.value, primitive)):
			k.key = append(k.key, 1)
		default:
			k.key = binary.AppendVarint(append(k.key, 2), c.number)
			k.key = append(binary.AppendUvarint(k.key, uint64(len(c.bytes))), c.bytes...)
		}
	})
}

// covers reports whether a row is deleted. It takes the row from the cursors of the keyFields.
func (d *deletions) covers(position int64, cursors []*cursor) (bool, error) {
	isDeleted := d.positions.Contains(uint64(position))
	for _, set := range d.sets {
		if err := set.readKey(cursors); err != nil {
			return false, err
		}
		isDeleted, cursors = isDeleted || set.hasKey(), cursors[len(set.fields):]
	}
	return isDeleted, nil
}

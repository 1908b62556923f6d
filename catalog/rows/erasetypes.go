package rows

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// StoredTypes has the type of each primitive column of a file, by its id.
type StoredTypes map[int]string

// Fits reports whether a column was written with one of a table's types, or with one that widens to it.
func (t StoredTypes) Fits(id int, primitive string) bool {
	return t[id] == layoutOf(primitive) || datatype.Widens(t[id], primitive)
}

// StoredTypes reads no row.
func (e *Eraser) StoredTypes(ctx context.Context, file File) (StoredTypes, error) {
	return runErasure[StoredTypes](ctx, e, eraseJob{Types: &file}, nil)
}

func storedTypesOf(host *childprocess.Host, file File) (StoredTypes, error) {
	s, err := openFirstRows(host, file.Path, file.NameMapping, 0)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.identifyByPosition(file.Fields)
	types := StoredTypes{}
	for _, n := range s.root.primitives() {
		types[n.id] = n.stored
	}
	return types, nil
}

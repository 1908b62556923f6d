package format

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
)

// FileOwner says whose files are whose, so that Tarn reads none for a caller who could not.
type FileOwner interface {
	fileaccess.Owners
	// CheckContents gives check, which is one of the guard's, every file that an engine would read for a table and
	// that could be another's.
	CheckContents(ctx context.Context, table Version, guard *fileaccess.Guard, check fileaccess.Check) error
}

// LikelyFolder asks the table's format.
func (l List) LikelyFolder(table *catalog.Entry) (string, error) {
	return l.Of(table).LikelyFolder(table)
}

// Owns asks the table's format.
func (l List) Owns(ctx context.Context, table *catalog.Entry, location string) (bool, error) {
	return l.Of(table).Owns(ctx, table, location)
}

// CheckContents asks the table's format, unless the guard allows everything.
func (l List) CheckContents(ctx context.Context, table Version, guard *fileaccess.Guard, check fileaccess.Check) error {
	if isOpen, err := guard.IsOpen(ctx); isOpen || err != nil {
		return err
	}
	return l.Of(table.Entry).CheckContents(ctx, table, guard, check)
}

// AlreadySo is the note of an adoption, or its reverse, that has nothing to do.
const AlreadySo = "They were so already."

// These keys in a commit's metadata have the id of a table whose files become Tarn's, or go to another catalog.
// They are a stored format.
const (
	AdoptMeta      = "tarn.adopted"
	UnregisterMeta = "tarn.unregistered"
)

// Keeper changes whose a table's files are. The caller's right to do so has been checked.
type Keeper interface {
	// Adopt makes the files of a table on main Tarn's own. With anySize it copies them however large they are.
	Adopt(ctx context.Context, caller catalog.Caller, table Version, anySize bool) (notes []string, err error)
	// Share is the reverse.
	Share(ctx context.Context, caller catalog.Caller, table Version) (notes []string, err error)
}

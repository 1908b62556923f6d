package format

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
)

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
	// PrepareDrop comes before Tarn itself drops a table or view from a branch.
	PrepareDrop(ctx context.Context, caller catalog.Caller, version Version) error
}

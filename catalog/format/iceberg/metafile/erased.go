package metafile

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// PinnedRowIDsWord starts the name of a data file in which an erasure has stored the ids that its rows had inherited.
// The snapshot that added it may look like a plain append. It is a stored format.
const PinnedRowIDsWord = "erased-with-row-ids"

// HasPinnedRowIDs reports whether a data file has such a name.
func HasPinnedRowIDs(location string) bool {
	return strings.HasPrefix(path.Base(location), PinnedRowIDsWord+"-")
}

// SubstituteLocation names a metadata file that takes another's place in history, and so has its number.
func (s *Store) SubstituteLocation(table *metadata.Table, old string) (string, error) {
	digits, _, _ := strings.Cut(path.Base(old), "-")
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		number = 0
	}
	extension := ".metadata.json"
	if strings.HasSuffix(old, gzipExtension) {
		extension = gzipExtension
	}
	folder := Folder(table.Location, table.Properties)
	id := format.Signer{Warehouse: s.files.Warehouse(), TableID: table.UUID}.NewUUID(folder)
	return fmt.Sprintf("%s/%05d-%s%s", folder, number, id, extension), s.files.Check(folder)
}

// WriteUncached is Write for one who writes many files that few will read.
func (s *Store) WriteUncached(ctx context.Context, file *File) error {
	return s.files.Write(ctx, file.Location, file.stored())
}

package format

import (
	"crypto/sha256"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// By the names of the files that Tarn writes for a table, collection knows those of a change that never landed, in
// any folder. Both ways to name them are a stored format.

// OwnMark is in the names of data files and manifests.
func OwnMark(tableID string) string { return "-tarn-" + strings.ToLower(tableID) }

// Signer makes and knows the UUIDs in the names of a table's metadata files. Engines parse those names, which leaves
// no room for a mark. So the UUID ends in a checksum of the rest of it, the table, the warehouse and the folder.
type Signer struct{ Warehouse, TableID string }

// randomBytes have the UUID's version and variant, and 66 random bits. The checksum has the other 56.
const randomBytes = 9

var metadataName = regexp.MustCompile(`^\d+-([0-9a-f-]{36})(?:\.gz)?\.metadata\.json$`)

// NewUUID returns one for a file in a folder, which ends in no slash.
func (s Signer) NewUUID(folder string) uuid.UUID { return s.sign(uuid.New(), folder) }

// HasSigned reports whether a location is that of a metadata file whose UUID is from NewUUID.
func (s Signer) HasSigned(location string) bool {
	folder, name := path.Split(location)
	match := metadataName.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	id, err := uuid.Parse(match[1])
	return err == nil && id == s.sign(id, strings.TrimSuffix(folder, "/"))
}

func (s Signer) sign(id uuid.UUID, folder string) uuid.UUID {
	place := strings.Join([]string{strings.ToLower(s.TableID), s.Warehouse, folder}, "\x00")
	checksum := sha256.Sum256(slices.Concat(id[:randomBytes], []byte(place)))
	copy(id[randomBytes:], checksum[:])
	return id
}

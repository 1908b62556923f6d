package metadata

import (
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// MainBranch is the table-level ref that names the current snapshot.
const MainBranch = "main"

// Ref is a branch or tag inside one table.
type Ref struct {
	SnapshotID                    int64
	Type                          string // branch or tag
	MaxRefAgeMS, MaxSnapshotAgeMS *int64
	MinSnapshotsToKeep            *int

	unknown unknownFields
}

// Equal reports whether two refs have the same snapshot, type and retention.
func (r Ref) Equal(other Ref) bool {
	return r.SnapshotID == other.SnapshotID && r.Type == other.Type &&
		samePointee(r.MaxRefAgeMS, other.MaxRefAgeMS) &&
		samePointee(r.MaxSnapshotAgeMS, other.MaxSnapshotAgeMS) &&
		samePointee(r.MinSnapshotsToKeep, other.MinSnapshotsToKeep)
}

func readRef(v value) Ref {
	o := v.object()
	ref := readRefFields(o)
	ref.unknown = o.unknown()
	return ref
}

func readRefFields(o object) Ref {
	return Ref{
		SnapshotID:         o.get("snapshot-id").long(),
		Type:               datatype.LowerASCII(o.get("type").text()),
		MaxRefAgeMS:        nullable(o.get("max-ref-age-ms"), value.long),
		MaxSnapshotAgeMS:   nullable(o.get("max-snapshot-age-ms"), value.long),
		MinSnapshotsToKeep: nullable(o.get("min-snapshots-to-keep"), value.int),
	}
}

func (r Ref) write(w *writer) {
	w.open()
	w.key("snapshot-id").long(r.SnapshotID)
	w.key("type").text(r.Type)
	writeIfSet(w, "min-snapshots-to-keep", r.MinSnapshotsToKeep)
	writeIfSet(w, "max-snapshot-age-ms", r.MaxSnapshotAgeMS)
	writeIfSet(w, "max-ref-age-ms", r.MaxRefAgeMS)
	w.close(r.unknown)
}

func (r Ref) validate(name string) error {
	switch {
	case len(name) > maxKeyBytes:
		return invalid("Invalid ref name: longer than %d bytes", maxKeyBytes)
	case r.Type != "branch" && r.Type != "tag":
		return invalid("Invalid snapshot ref type: %.80s", r.Type)
	case r.Type == "tag" && name == MainBranch:
		return invalid("Cannot set main to a tag, it must be a branch")
	case r.Type == "tag" && (r.MaxSnapshotAgeMS != nil || r.MinSnapshotsToKeep != nil):
		return invalid("Invalid tag %s: only a branch takes max-snapshot-age-ms and min-snapshots-to-keep", name)
	case notPositive(r.MaxRefAgeMS) || notPositive(r.MaxSnapshotAgeMS) || notPositive(r.MinSnapshotsToKeep):
		return invalid("Invalid %s %s: retention settings must be greater than 0", r.Type, name)
	case !fitsInt32(orZero(r.MinSnapshotsToKeep)):
		return invalid("Invalid branch %s: min-snapshots-to-keep does not fit 32 bits", name)
	}
	return nil
}

func notPositive[N int | int64](n *N) bool { return n != nil && *n <= 0 }

package metadata

import "github.com/tarn-catalog/tarn/catalog/rows/datatype"

// noSnapshot is the current-snapshot-id of a table without one.
const noSnapshot = -1

// Snapshot is one state of a table's rows. A parsed one is written back as it was read. A literal,
// or a copy of a parsed one, is written from its fields.
type Snapshot struct {
	ID                          int64
	ParentID                    *int64
	SequenceNumber, TimestampMS int64
	ManifestList                string
	Manifests                   []string // format 1 only, in place of a manifest list
	Summary                     map[string]string
	SchemaID                    *int
	FirstRowID, AddedRows       *int64
	KeyID                       string

	unknown unknownFields
	raw     []byte
	rawOf   *Snapshot // keeps an edited copy from being written as its original
}

// Operation returns append, replace, overwrite or delete. Like Java it takes a summary without one
// for an overwrite, and returns nothing if there is no summary.
func (s *Snapshot) Operation() string {
	operation, ok := s.Summary["operation"]
	if !ok && len(s.Summary) > 0 {
		return "overwrite"
	}
	return operation
}

func readSnapshot(v value) *Snapshot {
	o := v.object()
	s := &Snapshot{
		ID:             o.get("snapshot-id").long(),
		SequenceNumber: optional(o.get("sequence-number"), value.long),
		TimestampMS:    o.get("timestamp-ms").long(),
		Summary:        optional(o.get("summary"), value.textMap),
		SchemaID:       nullable(o.get("schema-id"), value.int),
		FirstRowID:     nullable(o.get("first-row-id"), value.long),
		AddedRows:      nullable(o.get("added-rows"), value.long),
		KeyID:          orZero(nullable(o.get("key-id"), value.text)),
	}
	if parent := o.get("parent-snapshot-id"); parent.present() {
		s.ParentID = new(parent.long())
	}
	manifestList, manifests := o.get("manifest-list"), o.get("manifests")
	if manifestList.present() || !manifests.present() {
		s.ManifestList = manifestList.text()
	} else {
		s.Manifests = append([]string{}, manifests.texts()...)
	}
	s.unknown, s.raw, s.rawOf = o.unknown(), v.raw, s
	v.check(s.validate())
	return s
}

func (s *Snapshot) write(w *writer) {
	if s.rawOf == s {
		w.raw(s.raw)
		return
	}
	w.open()
	if s.SequenceNumber != 0 {
		w.key("sequence-number").long(s.SequenceNumber)
	}
	w.key("snapshot-id").long(s.ID)
	writeIfSet(w, "parent-snapshot-id", s.ParentID)
	w.key("timestamp-ms").long(s.TimestampMS)
	if len(s.Summary) > 0 {
		w.key("summary").textMap(s.Summary)
	}
	if s.ManifestList != "" {
		w.key("manifest-list").text(s.ManifestList)
	} else {
		writeList(w.key("manifests"), s.Manifests, writeText)
	}
	writeIfSet(w, "schema-id", s.SchemaID)
	writeIfSet(w, "first-row-id", s.FirstRowID)
	writeIfSet(w, "added-rows", s.AddedRows)
	w.textIfSet("key-id", s.KeyID)
	w.close(s.unknown)
}

func (s *Snapshot) validate() error {
	var problem string
	switch {
	case s.ID == noSnapshot:
		problem = "that id means no snapshot"
	case s.ParentID != nil && *s.ParentID == s.ID:
		problem = "it is its own parent"
	case s.ManifestList == "" && s.Manifests == nil:
		problem = "it has no manifest-list"
	case s.SequenceNumber < 0 || orZero(s.FirstRowID) < 0 || orZero(s.AddedRows) < 0:
		problem = "sequence-number, first-row-id and added-rows cannot be negative"
	case s.FirstRowID != nil && s.AddedRows == nil:
		problem = "added-rows is required when first-row-id is set"
	case !fitsInt32(orZero(s.SchemaID)):
		problem = "schema-id does not fit 32 bits"
	default:
		return nil
	}
	return invalid("Invalid snapshot %d: %s", s.ID, problem)
}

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

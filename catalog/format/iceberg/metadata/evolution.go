package metadata

import (
	"fmt"
	"slices"
	"strings"
)

// Keys in the summaries of the snapshots that Tarn writes. They are a stored format.
const (
	// ActionKey marks a snapshot that no engine wrote first.
	ActionKey = "tarn.action"
	// OriginKey holds the change that a replayed snapshot is a copy of.
	OriginKey = "tarn.origin"
	// WrittenListKey holds the manifest list that a snapshot's writer sent, if Tarn has moved it past a compaction.
	WrittenListKey = "tarn.written-list"
	// RunKey marks a combination that only sums up snapshots which engines wrote. Unlike a take, it leaves the other
	// files as they are.
	RunKey = "tarn.run"
	// CopiedCompactionKey marks a merge's copy of Tarn's compactions.
	CopiedCompactionKey = "tarn.copied-compaction"
	// OtherSchemasKey marks a snapshot whose files may have been written under a schema that the table never had, as
	// a merge takes over the source's files and not all its schemas.
	OtherSchemasKey = "tarn.other-schemas"
)

// The actions of snapshots that may list the files of another branch as they are there.
const (
	// ActionTake sets the rows to another version's, and ActionReplace to an unrelated version's.
	ActionTake    = "take"
	ActionReplace = "replace"
	// ActionCombine carries several changes, and is none itself.
	ActionCombine = "combine"
)

// The actions of snapshots that change no row.
const (
	ActionCompact = "compact"
	// ActionUncompact puts back what a compaction has removed.
	ActionUncompact = "uncompact"
	// ActionMarker sets a streaming writer's marker.
	ActionMarker = "marker"
)

// IsCompaction reports whether a snapshot is one of Tarn's compactions, or the undo of one.
func (s *Snapshot) IsCompaction() bool {
	action := s.Summary[ActionKey]
	return (action == ActionCompact || action == ActionUncompact) && s.Operation() == "replace"
}

// IsCompactionOrCopy is also true of what a merge has made of such snapshots. All of them keep each partition's
// rows, so Tarn can undo them for a writer.
func (s *Snapshot) IsCompactionOrCopy() bool {
	return s.IsCompaction() || s.Summary[CopiedCompactionKey] != "" && s.Operation() == "replace"
}

// IsUpkeep reports whether Tarn has added a snapshot that no user has asked to change anything.
func (s *Snapshot) IsUpkeep() bool { return s.IsCompaction() || s.Summary[ActionKey] == ActionMarker }

// MayTakeRowIDs reports whether rows may have other ids after a snapshot than before it.
func (s *Snapshot) MayTakeRowIDs() bool {
	action := s.Summary[ActionKey]
	return action == ActionTake || action == ActionReplace || action == ActionCombine && s.Summary[RunKey] == ""
}

// ORCProperty returns one by which a table's writers use ORC, or "".
func (t *Table) ORCProperty() string {
	for _, name := range []string{"write.format.default", "write.delete.format.default"} {
		if strings.EqualFold(t.Properties[name], "orc") {
			return name
		}
	}
	return ""
}

// MayLackSchemas reports whether a table shows signs of files that were written under none of its schemas.
func (t *Table) MayLackSchemas() bool {
	known := map[int]bool{}
	for _, schema := range t.Schemas {
		if schema.ID >= len(t.Schemas) {
			return true
		}
		for _, column := range schema.Columns() {
			known[column.Field.ID] = true
		}
	}
	delete(known, 0)
	isMarked := func(s *Snapshot) bool { return s.Summary[OtherSchemasKey] != "" }
	return len(known) < t.LastColumnID || slices.ContainsFunc(t.Snapshots, isMarked)
}

// ChangeBeyondAppending names a difference between two schemas that affects how files are read, other
// than optional fields added at the end of any struct. It returns "" if there is none.
func (s *Schema) ChangeBeyondAppending(to *Schema) string {
	return changeInFields(s.Fields, to.Fields, "")
}

func changeInFields(from, to []*Field, prefix string) string {
	for i, old := range from {
		at := slices.IndexFunc(to, func(field *Field) bool { return field.ID == old.ID })
		if at < 0 {
			return fmt.Sprintf("the column %s was dropped", prefix+old.Name)
		}
		field := to[at]
		switch path := prefix + field.Name; {
		case at != i:
			return fmt.Sprintf("the column %s has changed its place", path)
		case field.Name != old.Name:
			return fmt.Sprintf("the column %s was renamed from %s", path, old.Name)
		case field.Type.Kind != old.Type.Kind || field.Type.Primitive != old.Type.Primitive:
			return fmt.Sprintf("the column %s was changed from %s to %s", path, old.Type, field.Type)
		}
		if change := changeInFields(old.Type.Fields, field.Type.Fields, prefix+field.Name+"."); change != "" {
			return change
		}
	}
	for _, added := range to[len(from):] {
		if added.Required && added.InitialDefault == nil {
			return fmt.Sprintf("the column %s was added as required", prefix+added.Name)
		}
	}
	return ""
}

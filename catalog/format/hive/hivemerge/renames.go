package hivemerge

import "github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"

// renamedApart returns the source's units that get rows which the target has put in another, as when each side has
// renamed one partition. The result would have them twice.
func renamedApart(theirs, ours map[string]*Unit) (names []string) {
	type placement struct{ content, unit string }
	inTarget, isPlaced := map[string]bool{}, map[placement]bool{}
	for id, unit := range ours {
		for _, content := range unit.newContents() {
			inTarget[content], isPlaced[placement{content, id}] = true, true
		}
	}
	for id, unit := range theirs {
		for _, content := range unit.newContents() {
			if inTarget[content] && !isPlaced[placement{content, id}] {
				names = append(names, unit.Name)
				break
			}
		}
	}
	return names
}

// newContents returns the stored copies that a unit has got, and the location of a new partition that has its own.
func (u *Unit) newContents() (contents []string) {
	for _, change := range u.Files {
		if file, err := hivetable.DecodeFile(change.Key, change.To); err == nil && file.Stored != "" {
			contents = append(contents, file.Stored)
		}
	}
	if u.From == nil && u.To != nil && u.To.Location != "" {
		contents = append(contents, u.To.Location)
	}
	return contents
}

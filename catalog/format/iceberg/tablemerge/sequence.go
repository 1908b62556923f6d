package tablemerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Sequence numbers decide which deletes apply to which data files. Files that an ordinary snapshot
// adds all take the new snapshot's. But a compaction can keep an old number, and an undo brings back
// files that have one. For those, a numbering is proposed and then proved against the source.

// numbering gives the files of a change their data sequence numbers in the result.
type numbering struct {
	// top is the new snapshot's own number.
	top int64
	of  func(*manifest.Entry) int64
	// keepsOrder means that the files of the change stand to each other as they did.
	keepsOrder bool
}

func (r *replayer) number(ctx context.Context, c *change) (numbering, error) {
	top := r.nextSequence()
	if r.result.FormatVersion == 1 || !slices.ContainsFunc(c.added, c.isOld) {
		return numbering{top: top, of: func(*manifest.Entry) int64 { return top }}, nil
	}
	kept := numbering{top: top, of: func(file *manifest.Entry) int64 {
		// A writer that started earlier looks for position deletes only among the newer numbers.
		if !c.isOld(file) || file.Content == manifest.PositionDeletes {
			return top
		}
		return min(r.renumber(file.Sequence), top)
	}}
	proposals := []numbering{kept, r.inOrder(c.added)}
	if c.action == actionCombine {
		slices.Reverse(proposals)
	}
	if c.isRun && slices.ContainsFunc(c.added, isEqualityDelete) {
		proposals = proposals[:1] // no barrier tells writers of deletes under old numbers
	}
	proof, err := r.newProof(ctx, c)
	if err != nil {
		return numbering{}, err
	}
	var culprit *manifest.Entry
	for _, proposal := range proposals {
		culprit = proof.counterexample(proposal)
		if culprit == nil {
			return proposal, nil
		}
	}
	return numbering{}, r.fileConflict(culprit, "%s adds files%s that no order on %s gives the deletes that they had")
}

// isOld reports whether it may be wrong to give an added file the new snapshot's number.
func (c *change) isOld(file *manifest.Entry) bool {
	if len(c.parts) > 0 && c.onlyAppends() {
		return c.before != nil && file.Sequence <= c.before.SequenceNumber
	}
	return !c.single || file.Sequence != c.after.SequenceNumber
}

// renumber translates one of the source's sequence numbers, given the steps replayed so far.
func (r *replayer) renumber(sequence int64) int64 {
	for _, pair := range slices.Backward(r.renumbered) {
		if pair[0] <= sequence {
			return pair[1]
		}
	}
	return sequence
}

// inOrder gives files fresh numbers, in the order of their old ones.
func (r *replayer) inOrder(files []*manifest.Entry) numbering {
	var old []int64
	for _, file := range files {
		old = append(old, file.Sequence)
	}
	slices.Sort(old)
	old = slices.Compact(old)
	first := r.nextSequence()
	return numbering{top: first + int64(len(old)) - 1, keepsOrder: true, of: func(file *manifest.Entry) int64 {
		rank, _ := slices.BinarySearch(old, file.Sequence)
		return first + int64(rank)
	}}
}

// proof holds the files whose relations a numbering could change.
type proof struct {
	added map[*manifest.Entry]bool
	// data and deletes are as the result will have them, and wanted has the source's numbers for them.
	data, deletes *manifest.Index
	wanted        map[manifest.FileID]int64
	order         []*manifest.Entry
	// stayingData and stayingDeletes leave out the added files.
	stayingData, stayingDeletes *manifest.Index
	// firstListers are the snapshots whose added files are new to the table.
	firstListers map[int64]bool
}

// firstListersOf leaves out the snapshots that may have brought a file back.
func firstListersOf(tables ...*metadata.Table) map[int64]bool {
	ids := map[int64]bool{}
	for id, snapshot := range snapshotsOf(tables...) {
		r := recordOf(snapshot)
		ids[id] = (r.action == "" || r.isRun) && len(r.restores) == 0
	}
	return ids
}

// newProof refuses a change that no numbering can make right.
func (r *replayer) newProof(ctx context.Context, c *change) (*proof, error) {
	after, err := r.workspace.List(ctx, c.after)
	if err != nil {
		return nil, err
	}
	// Old data files matter only to equality deletes, which can be added under an old number.
	current := c.current
	if !slices.ContainsFunc(c.added, isEqualityDelete) {
		current, after = current.Deletes(), after.Deletes()
	}
	staying, err := r.workspace.Entries(ctx, current)
	if err != nil {
		return nil, err
	}
	leaving := setOf(c.located)
	staying = slices.DeleteFunc(staying, func(file *manifest.Entry) bool { return leaving[file] })
	theirs, err := r.workspace.Entries(ctx, after)
	if err != nil {
		return nil, err
	}
	p := &proof{
		added: setOf(c.added), order: c.added, wanted: map[manifest.FileID]int64{},
		data:    manifest.IndexOf(r.result, isData, staying, c.added),
		deletes: manifest.IndexOf(r.result, isDelete, staying, c.added),

		stayingData:    manifest.IndexOf(r.result, isData, staying),
		stayingDeletes: manifest.IndexOf(r.result, isDelete, staying),
		firstListers:   firstListersOf(r.Base, r.Source, r.result),
	}
	present := manifest.IDsOf(p.deletes.All)
	isMissing := func(file *manifest.Entry) bool { return isDelete(file) && !present[file.FileID] }
	missing := manifest.IndexOf(r.result, isMissing, theirs)
	for _, file := range c.added {
		// Once a compaction has applied deletes, engines drop them at some later time.
		if isData(file) && len(missing.Applying(file)) > 0 {
			return nil, r.fileConflict(file, "%s adds files%s, and %s has dropped deletes that they had")
		}
	}
	for _, file := range slices.Concat(theirs, c.added) {
		p.wanted[file.FileID] = file.Sequence
	}
	return p, nil
}

// counterexample returns an added file that would gain or lose a delete, or nil.
func (p *proof) counterexample(n numbering) *manifest.Entry {
	sequence := func(file *manifest.Entry) int64 {
		if p.added[file] {
			return n.of(file)
		}
		return file.Sequence
	}
	holds := func(deletes, data *manifest.Entry) bool {
		deleteSequence, hadDeletes := p.wanted[deletes.FileID]
		dataSequence, hadData := p.wanted[data.FileID]
		did := hadDeletes && hadData && manifest.Applies(deletes.Content, deleteSequence, dataSequence)
		does := manifest.Applies(deletes.Content, sequence(deletes), sequence(data))
		// Position deletes name only files that were there before them. So applying to more is harmless, unless such a
		// file has left and come back under a later number.
		isHarmless := isPositionDelete(deletes) && (p.added[deletes] || hadDeletes) && p.firstListers[data.SnapshotID]
		return did == does || does && isHarmless
	}
	otherData, otherDeletes := p.data, p.deletes
	if n.keepsOrder { // a long run of upserts has too many pairs to try
		otherData, otherDeletes = p.stayingData, p.stayingDeletes
	}
	for _, file := range p.order {
		failsAsData := func(deletes *manifest.Entry) bool { return !holds(deletes, file) }
		failsAsDeletes := func(data *manifest.Entry) bool { return !holds(file, data) }
		if isData(file) && slices.ContainsFunc(otherDeletes.Reaching(file), failsAsData) ||
			isDelete(file) && slices.ContainsFunc(otherData.ReachedBy(file), failsAsDeletes) {
			return file
		}
	}
	return nil
}

package rows

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// verdict is what becomes of the rows that have one key.
type verdict uint8

const (
	// keep leaves the target's as they are, and apply makes the source's change to them.
	keep verdict = iota
	apply
	// restore makes them what the source's are.
	restore
	// replace is apply for one row that keeps its id.
	replace
	mergeCells
	// once is apply, but for rows that the target has added too.
	once
	// keepAll leaves the target's, and adds those that the source added and removed.
	keepAll
	// standsAlone is for a row of a diff that has no partner.
	standsAlone

	// The rest are conflicts.
	keyNotUnique
	cellsDiffer
	insertsDiffer
	removedAndChanged
	equalRows
)

var conflictKinds = []ConflictKind{KeyNotUnique, CellsDiffer, InsertsDiffer, RemovedAndChanged, EqualRows}

func (v verdict) kind() ConflictKind { return conflictKinds[v-keyNotUnique] }

func (m *merger) judge(_ int, g *group) {
	g.verdict = m.verdictOf(g)
	bothAdded := min(g.counts[added], g.counts[added+Target])
	if g.verdict != apply && g.verdict != keep && g.verdict != replace || g.verdict == keep && bothAdded > 0 {
		m.clashes.Add(1)
	}
	if min(g.counts[removed], g.counts[removed+Target]) > 0 && g.counts[added+Target] == 0 && g.flags&isLoose == 0 {
		m.loose.mayLackPartner.Store(true)
	}
	if g.verdict == keep {
		m.alike.Add(int64(bothAdded))
	}
	if g.verdict >= keyNotUnique {
		g.verdict = m.preferred(g.verdict, max(int64(bothAdded), 1))
	}
	if g.verdict == once {
		g.dropped = bothAdded
	}
}

func (m *merger) verdictOf(g *group) verdict {
	sourceAdded, sourceRemoved := g.counts[added], g.counts[removed]
	targetAdded, targetRemoved := g.counts[added+Target], g.counts[removed+Target]
	repeats := max(sourceAdded, sourceRemoved, targetAdded, targetRemoved) > 1
	isDoubted := repeats && m.DoubtsKey
	switch {
	case g.flags&isLoose != 0 && min(sourceAdded, targetAdded) > 0 && !m.KeepsEqualRows:
		return equalRows
	case g.flags&isLoose != 0:
		return apply
	case sourceAdded+sourceRemoved == 0 && isDoubted && m.IsWhole, targetAdded+targetRemoved == 0 && isDoubted:
		return keyNotUnique
	case sourceAdded+sourceRemoved == 0:
		return keep
	case targetAdded+targetRemoved == 0 && m.HasRowIDs && sourceAdded == 1 && sourceRemoved == 1:
		return replace
	case targetAdded+targetRemoved == 0, sourceRemoved+targetAdded == 0, sourceAdded+targetRemoved == 0:
		return apply // a delete does not reach a row that the other side added
	case g.isAlike(added) && g.isAlike(removed):
		return keep
	case repeats || !g.isAlike(removed):
		return keyNotUnique
	case sourceRemoved == 0:
		return insertsDiffer
	case sourceAdded == 0 || targetAdded == 0:
		return removedAndChanged
	}
	return mergeCells
}

// isAlike reports whether both sides added, or both removed, the same rows.
func (g *group) isAlike(r role) bool {
	return g.counts[r] == g.counts[r+Target] && g.hashes[r] == g.hashes[r+Target]
}

// preferred returns what the user's preference makes of a conflict over some rows, or else counts it.
func (m *merger) preferred(conflict verdict, rows int64) verdict {
	if m.KeepsConflicts {
		return keepAll
	}
	if m.Prefer == "" {
		m.conflicts[conflict].Add(rows)
		return conflict
	}
	m.settled.Add(rows)
	switch {
	case m.Prefer == client.Both:
		return apply
	case conflict == equalRows:
		return once
	case m.Prefer == client.Source:
		return restore
	}
	return keep
}

package rows

// InsertRule says when a merge keeps the rows that the source inserted apart from its other rows, in files of their
// own. Where rows have neither a key nor ids, the new version of an updated row may pass for an inserted one.
type InsertRule int

// With ApartIfSettled it does so if both sides wrote a row alike, or a preference decided one.
const (
	NeverApart InsertRule = iota
	ApartIfSettled
	AlwaysApart
)

// AppliesTo reports whether the inserts of a merge are kept apart.
func (rule InsertRule) AppliesTo(merged Merged) bool {
	return rule == AlwaysApart || rule == ApartIfSettled && merged.Alike+merged.Settled > 0
}

// isInsert reports whether a row comes to the target, and stands for no row that the source removed.
func (m *merger) isInsert(g *group, f fingerprint) bool {
	return f.role == added && g.counts[removed] == 0 && (g.verdict == apply || g.verdict == once) &&
		!m.Files[f.file].HoldsNoInserts
}

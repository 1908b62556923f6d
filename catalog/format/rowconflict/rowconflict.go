// Package rowconflict words a merge's conflicts over rows, and the ways out of them, for any format. One that would
// lead to a conflict again is not offered. It may import catalog/format and what is below.
package rowconflict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// The properties of a table that bear on its row merges.
const (
	// KeyProperty names the columns that identify a row, with commas between them.
	KeyProperty = "tarn.merge.key"
	// EqualRowsProperty is keep for a table of events, whose equal rows are not one load that ran twice.
	EqualRowsProperty = "tarn.merge.equal-rows"
)

// Merge is what the words depend on.
type Merge struct {
	format.RowOptions
	SourceName, TargetName     string
	IsSourceBranch, IsBaseMade bool
	// Base, Source and Target are the properties of those versions.
	Base, Source, Target map[string]string
	// KeyPaths are the columns of the key that was used.
	KeyPaths []string
	// CouldKeepEqualRows means that EqualRowsProperty would count.
	CouldKeepEqualRows bool
}

// Explain returns the reason for a conflict, and the first way out.
func (m Merge) Explain(c *rows.Conflict) (reason, hint string) {
	count, key := words.Count(c.Count, "row"), "its row ids"
	if len(m.KeyPaths) > 0 {
		key = "its key (" + strings.Join(m.KeyPaths, ", ") + ")"
	}
	both, askForKey := m.SourceName+" and "+m.TargetName, m.askForKey(c.SuggestedKey)
	switch c.Kind {
	case rows.KeyNotUnique:
		reason = fmt.Sprintf("%s is not unique among the rows that %s changed, and %s cannot be merged",
			key, both, count)
		if m.IsBaseMade {
			reason += ", or their several merge bases disagree on those rows"
		}
		return reason, fmt.Sprintf("Name columns that are unique with --key %s=COLUMNS. "+
			"If the key is right and its rows are not, a preference decides for all rows that share it. %s",
			m.Name, m.askForSide())
	case rows.EqualRows:
		return fmt.Sprintf("%s both added the same %s, which may be one load that ran twice", both, count),
			m.askAboutEqualRows()
	case rows.MayBeReplaced:
		return fmt.Sprintf("%s both removed or changed the same %s, and it has no key to tell what each made of them",
			both, count), askForKey
	case rows.BothUpdated:
		return both + " both updated, upserted or overwrote rows, and it has no key to tell whether they are the same",
			askForKey
	case rows.PartitionEmptied:
		names := [2]string{m.SourceName, m.TargetName}
		return fmt.Sprintf("%s replaced or emptied %s, and %s added %s there",
			names[c.Side], cmp.Or(c.Partition, "it"), names[1-c.Side], count), askForKey
	}
	return fmt.Sprintf("%s change %s in different ways, by %s", both, count, key), m.askForSide()
}

// KeyFlag returns the flag that names a key.
func (m Merge) KeyFlag(columns []string) string {
	return fmt.Sprintf("--key %s=%s", m.Name, words.ForShell(strings.Join(columns, ",")))
}

// PreferFlags repeats the user's key, without which a preference cannot tell which rows it is about.
func (m Merge) PreferFlags(side client.Side) string {
	flag := fmt.Sprintf("--prefer %s=%s", m.Name, side)
	if len(m.Key) > 0 {
		return m.KeyFlag(m.Key) + " " + flag
	}
	return flag
}

// AskToKeepUnchecked is for sides whose files merge, and whose rows cannot be compared.
func (m Merge) AskToKeepUnchecked() string {
	return fmt.Sprintf("Keep the rows of both sides unchecked with %s.", m.PreferFlags(client.Both))
}

func (m Merge) askForSide() string {
	return fmt.Sprintf("Keep one side's version of those rows, and the rest of both sides' work, "+
		"with %s (%s) or %s (%s).",
		m.PreferFlags(client.Source), m.SourceName, m.PreferFlags(client.Target), m.TargetName)
}

func (m Merge) askForKey(suggested []string) string {
	hint := fmt.Sprintf("Name the columns that identify a row with --key %s=COLUMNS.", m.Name)
	breaksFlag := func(column string) bool { return strings.ContainsAny(column, ",=") }
	if len(suggested) > 0 && !slices.ContainsFunc(suggested, breaksFlag) {
		hint = fmt.Sprintf("Name the columns that identify a row, as in %s, which looks unique.", m.KeyFlag(suggested))
	}
	hint += " Then only rows that both sides changed in different ways conflict."
	if where := m.whereToSet(KeyProperty); where != "" {
		hint += fmt.Sprintf(" To name them for good, set the property %s on %s.", KeyProperty, where)
	}
	return hint + fmt.Sprintf(" To keep the rows of both sides, whatever they stand for, use %s. "+
		"A row that both added then arrives twice.",
		m.PreferFlags(client.Both))
}

func (m Merge) askAboutEqualRows() string {
	hint := fmt.Sprintf("Keep one copy with %s, or both with %s.",
		m.PreferFlags(client.Source), m.PreferFlags(client.Both))
	if where := m.whereToSet(EqualRowsProperty); m.CouldKeepEqualRows && where != "" {
		hint += fmt.Sprintf(" If equal rows are usual in it, set the property %s=keep on %s.", EqualRowsProperty, where)
	}
	return hint
}

// AskForSetting is for a property whose value cannot be used. It returns "" if nothing can be done about that.
func (m Merge) AskForSetting(property string) string {
	if where := m.whereToSet(property); where != "" {
		return fmt.Sprintf("Set the property right on %s, and try again.", where)
	}
	if property == KeyProperty {
		return fmt.Sprintf("Overrule it with --key %s=COLUMNS.", m.Name)
	}
	return ""
}

// whereToSet names the branches on which a property has to change for the result to have the new value.
// It returns "" if the value comes from a source that cannot be changed.
func (m Merge) whereToSet(property string) string {
	switch base := m.Base[property]; {
	case m.Source[property] == base:
		return m.TargetName
	case !m.IsSourceBranch:
		return ""
	case m.Target[property] == base:
		return m.SourceName
	}
	return m.SourceName + " and " + m.TargetName
}

// KeepsEqualRows reads EqualRowsProperty.
func KeepsEqualRows(properties map[string]string) (bool, error) {
	switch text := strings.TrimSpace(properties[EqualRowsProperty]); strings.ToLower(text) {
	case "keep":
		return true, nil
	case "", "refuse":
		return false, nil
	default:
		return false, catalog.Invalidf("its property %s is %q, and must be keep or refuse", EqualRowsProperty, text)
	}
}

// Notes says what a merge has decided by itself, or by a preference.
func (m Merge) Notes(merged rows.Merged) (notes []string) {
	if merged.Alike > 0 {
		notes = append(notes, "both sides wrote "+words.Count(merged.Alike, "row")+" alike, which it has once")
	}
	if merged.Settled > 0 {
		count := words.Count(merged.Settled, "row")
		notes = append(notes, fmt.Sprintf("the preference for %s settled %s", m.Prefer, count))
	}
	return notes
}

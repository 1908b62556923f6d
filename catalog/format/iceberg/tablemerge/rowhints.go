package tablemerge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// This file words the ways out of a conflict over rows. One that would lead to a conflict again is not offered.

func (r *rowMerge) keyFlag(columns []string) string {
	return fmt.Sprintf("--key %s=%s", r.Name, words.ForShell(strings.Join(columns, ",")))
}

// preferFlags repeats the user's key, without which a preference cannot tell which rows it is about.
func (r *rowMerge) preferFlags(side client.Side) string {
	flag := fmt.Sprintf("--prefer %s=%s", r.Name, side)
	if len(r.Key) > 0 {
		return r.keyFlag(r.Key) + " " + flag
	}
	return flag
}

func (r *rowMerge) askForSide() string {
	return fmt.Sprintf("Keep one side's version of those rows, and the rest of both sides' work, "+
		"with %s (%s) or %s (%s).",
		r.preferFlags(client.Source), r.SourceName, r.preferFlags(client.Target), r.TargetName)
}

func (r *rowMerge) askForKey(suggested []string) string {
	hint := fmt.Sprintf("Name the columns that identify a row with --key %s=COLUMNS.", r.Name)
	breaksFlag := func(column string) bool { return strings.ContainsAny(column, ",=") }
	if len(suggested) > 0 && !slices.ContainsFunc(suggested, breaksFlag) {
		hint = fmt.Sprintf("Name the columns that identify a row, as in %s, which looks unique.", r.keyFlag(suggested))
	}
	hint += " Then only rows that both sides changed in different ways conflict."
	if where := r.whereToSet(rowdelta.KeyProperty); where != "" {
		hint += fmt.Sprintf(" To name them for good, set the property %s on %s.", rowdelta.KeyProperty, where)
	}
	return hint + fmt.Sprintf(" To keep the rows of both sides, whatever they stand for, use %s. "+
		"A row that both added then arrives twice.",
		r.preferFlags(client.Both))
}

func (r *rowMerge) askAboutEqualRows() string {
	hint := fmt.Sprintf("Keep one copy with %s, or both with %s.",
		r.preferFlags(client.Source), r.preferFlags(client.Both))
	// The property does not count once snapshots have expired, and does not help where the rows may be updates.
	source, target := r.sides[rows.Source], r.sides[rows.Target]
	wouldHelp := source.OnlyAppended && (target.OnlyAppended || target.Rewrote && r.byFiles == nil)
	if where := r.whereToSet(equalRowsProperty); wouldHelp && where != "" {
		hint += fmt.Sprintf(" If equal rows are usual in it, set the property %s=keep on %s.", equalRowsProperty, where)
	}
	return hint
}

// askForSetting is for a property whose value cannot be used. It returns "" if nothing can be done about that.
func (r *rowMerge) askForSetting(property string) string {
	if where := r.whereToSet(property); where != "" {
		return fmt.Sprintf("Set the property right on %s, and try again.", where)
	}
	if property == rowdelta.KeyProperty {
		return fmt.Sprintf("Overrule it with --key %s=COLUMNS.", r.Name)
	}
	return ""
}

// whereToSet names the branches on which a property has to change for the result to have the new value.
// It returns "" if the value comes from a source that cannot be changed.
func (r *rowMerge) whereToSet(property string) string {
	base := r.Base.Properties[property]
	switch {
	case r.Source.Properties[property] == base:
		return r.TargetName
	case !r.IsSourceBranch:
		return ""
	case r.Target.Properties[property] == base:
		return r.SourceName
	}
	return r.SourceName + " and " + r.TargetName
}

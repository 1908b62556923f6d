package present

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const differencesNamed = 5

// Result describes the outcome of a merge or an undo. It says what each take discards.
func Result(result merge.Result) client.Result {
	described := client.Result{
		Branch: result.Branch, Changes: Each(result.Changes, Change), Notes: append([]string{}, result.Notes...),
		Checks: CheckRun(result.Checks),
	}
	if result.Commit != nil {
		described.Commit = new(Commit(result.Commit))
	}
	for _, discard := range result.Discards {
		difference := Difference(discard.Difference)
		described.Discarded = append(described.Discarded, difference)
		described.Notes = append(described.Notes, describeDiscard(discard, difference, result.Branch))
	}
	return described
}

func describeDiscard(discard merge.Discard, difference client.Difference, branch string) string {
	if discard.From == nil {
		return fmt.Sprintf("%s: the take gives it to %s, although %s does not have it.",
			difference.Name, branch, discard.Side)
	}
	text := fmt.Sprintf("%s: on %s, the take discards the version of %s", discard.From.Name, branch, discard.Side)
	if losses := lossesOf(discard, difference); len(losses) > 0 {
		text += ", with " + strings.Join(losses, "; ")
	}
	return fmt.Sprintf("%s. That version stays in history, at %s.", text, discard.Commit.ID.Short())
}

// lossesOf lists what the discarded version has, and the kept one has not.
func lossesOf(discard merge.Discard, difference client.Difference) (losses []string) {
	if data := difference.Data; data != nil {
		files := words.Count(data.Removed.DataFiles, "data file")
		switch {
		case data.Removed.Rows > 0:
			losses = append(losses, words.Count(data.Removed.Rows, "row")+" in "+files)
		case data.Removed.DataFiles > 0:
			losses = append(losses, words.Size(data.Removed.Bytes)+" in "+files)
		}
		if data.Removed.Deletes > 0 {
			losses = append(losses, words.Count(data.Removed.Deletes, "row delete"))
		}
		if data.Removed.Partitions > 0 {
			losses = append(losses, words.Count(data.Removed.Partitions, "partition"))
		}
	}
	if discard.To == nil {
		return losses
	}
	var others []string
	if difference.OldName != "" {
		others = append(others, "name")
	}
	for _, column := range difference.Columns {
		if column.From != nil {
			others = append(others, "column "+column.From.Name)
		}
	}
	for _, property := range difference.Properties {
		others = append(others, "property "+property.Name)
	}
	for _, setting := range difference.Settings {
		others = append(others, setting.Name)
	}
	if len(others) > differencesNamed {
		others = append(others[:differencesNamed], "and more")
	}
	if len(others) > 0 {
		losses = append(losses, "its "+strings.Join(others, ", "))
	}
	return losses
}

// Change says how an entry differs.
func Change(change format.Change) client.Change {
	entry := change.Entry()
	described := client.Change{Entry: Entry(entry.Kind, entry.Name)}
	described.Change, described.OldName = change.Describe()
	if change.IsOnlyRenamed {
		described.Change = client.Renamed
	}
	return described
}

// Difference is Change with its details.
func Difference(d format.Difference) client.Difference {
	return client.Difference{
		Change: Change(d.Change), Columns: d.Columns, Properties: d.Properties, Settings: d.Settings,
		Data: d.Data, Problem: d.Problem,
	}
}

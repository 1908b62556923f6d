package api

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

func presentEntry(kind catalog.Kind, name catalog.Name) client.Entry {
	return client.Entry{Kind: string(kind), Name: name.String(), Path: name}
}

func presentCommit(commit *versioning.Commit) client.Commit {
	return client.Commit{
		ID: commit.ID.String(), Parents: each(commit.Parents, versioning.CommitID.String), Author: commit.Author,
		Time: commit.Time, Message: commit.Message, Meta: orEmpty(commit.Meta),
	}
}

// orEmpty keeps null out of replies.
func orEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}

// each never returns nil, which JSON would spell null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// These take all that a verb returns.
var (
	commitReply = unlessFailed(presentCommit)
	refReply    = unlessFailed(presentRef)
	resultReply = unlessFailed(presentResult)
	reviewReply = unlessFailed(presentReview)
)

func unlessFailed[From, To any](present func(From) To) func(From, error) (To, error) {
	return func(result From, err error) (reply To, _ error) {
		if err != nil {
			return reply, err
		}
		return present(result), nil
	}
}

const differencesNamed = 5

// presentResult describes the outcome of a merge or an undo. It says what each take discards.
func presentResult(result merge.Result) client.Result {
	described := client.Result{
		Branch: result.Branch, Changes: each(result.Changes, presentChange), Notes: append([]string{}, result.Notes...),
		Checks: presentCheckRun(result.Checks),
	}
	if result.Commit != nil {
		described.Commit = new(presentCommit(result.Commit))
	}
	for _, discard := range result.Discards {
		difference := presentDifference(discard.Difference)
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
		case data.Rows == nil && data.Removed.DataFiles > 0:
			losses = append(losses, words.Size(data.Removed.Bytes)+" in "+files)
		case data.Rows == nil || data.Removed.Rows == 0:
		case data.Removed.Rows == data.Removed.FileRows:
			losses = append(losses, words.Count(data.Removed.Rows, "row")+" in "+files)
		default:
			losses = append(losses, words.Count(data.Removed.Rows, "row"))
		}
		// A delete is lost only if its row comes back.
		deletes := data.Removed.Deletes
		if data.Rows != nil {
			deletes = min(deletes, data.Rows.Added)
		}
		if deletes > 0 {
			losses = append(losses, words.Count(deletes, "row delete"))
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

func presentChange(change format.Change) client.Change {
	entry := change.Entry()
	described := client.Change{Entry: presentEntry(entry.Kind, entry.Name), MergedRows: change.MergedRows}
	described.Change, described.OldName = change.Describe()
	if change.IsOnlyRenamed {
		described.Change = client.Renamed
	}
	return described
}

func presentDifference(d format.Difference) client.Difference {
	described := client.Difference{
		Change: presentChange(d.Change), Columns: d.Columns, Properties: d.Properties, Settings: d.Settings,
		Data: d.Data, Problem: d.Problem,
	}
	if d.Base != nil {
		described.Base = d.Base.ID.String()
	}
	return described
}

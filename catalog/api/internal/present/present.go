// Package present turns what the catalog holds into the types of Tarn's own API. It may import the
// API's client package, catalog/operations and what is below that.
package present

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

// Entry names an entry.
func Entry(kind catalog.Kind, name catalog.Name) client.Entry {
	return client.Entry{Kind: string(kind), Name: name.String(), Path: name}
}

// Commit describes a commit.
func Commit(commit *versioning.Commit) client.Commit {
	return client.Commit{
		ID: commit.ID.String(), Parents: Each(commit.Parents, versioning.CommitID.String), Author: commit.Author,
		Time: commit.Time, Message: commit.Message, Meta: OrEmpty(commit.Meta),
	}
}

// Ref describes a branch or tag.
func Ref(ref operations.Ref) client.Ref {
	return client.Ref{
		Name: ref.Name, Kind: client.RefKind(ref.Kind), Head: Commit(ref.Commit), Author: ref.Author,
		Message: ref.Message, Meta: OrEmpty(ref.Meta), CreatedAt: ref.CreatedAt, ExpiresAt: ref.ExpiresAt,
		Notes: ref.Notes,
	}
}

// OrEmpty keeps null out of replies.
func OrEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}

// Each never returns nil, which JSON would spell null.
func Each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Status describes working directories.
func Status(all operations.Status) client.Status {
	described := client.Status{Branch: all.Branch, Directories: []client.Directory{}, Notes: all.Notes}
	for _, status := range all.Directories {
		directory := client.Directory{
			Entry: Entry(catalog.Table, status.Table), Location: status.Path,
			Added: status.Added, Removed: status.Removed, Rewritten: status.Rewritten,
			Busy: append([]string{}, status.Busy...), Warnings: status.Warnings,
		}
		if status.Commit != nil {
			directory.Commit = new(Commit(status.Commit))
		}
		if status.Problem != nil {
			directory.Problem = status.Problem.Error()
		}
		described.Directories = append(described.Directories, directory)
	}
	return described
}

// CheckRun returns nil for nil.
func CheckRun(run *catalog.CheckRun) *client.CheckRun {
	if run == nil {
		return nil
	}
	return &client.CheckRun{
		ID: run.ID, Time: run.Time, Author: run.Author, Branch: run.Branch, Source: run.Source,
		SourceCommit: run.SourceCommit, Commit: run.Commit, Trial: run.IsTrial, Outcome: string(run.Outcome),
		Reason: run.Reason, Results: Each(run.Results, func(r catalog.CheckResult) client.CheckResult {
			return client.CheckResult{
				Check: r.Check, Kind: r.Kind, Table: r.Table.String(), Outcome: string(r.Outcome), Rows: r.Rows,
				Message: r.Message, Samples: Each(r.Samples, func(s catalog.Sample) map[string]*string { return s }),
			}
		}),
	}
}

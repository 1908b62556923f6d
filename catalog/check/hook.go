package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/versioning"
)

// question is what a webhook gets. Its JSON is a public format.
type question struct {
	Type         string       `json:"type"`
	Check        string       `json:"check"`
	Run          string       `json:"run"`
	IsTrial      bool         `json:"trial"`
	Author       string       `json:"author"`
	Message      string       `json:"message"`
	Branch       string       `json:"branch"`
	Source       string       `json:"source,omitempty"`
	SourceCommit string       `json:"source_commit"`
	TargetCommit string       `json:"target_commit"`
	Commit       string       `json:"commit"`
	Changes      []hookChange `json:"changes"`
}

type hookChange struct {
	Name    string       `json:"name"`
	Kind    catalog.Kind `json:"kind"`
	Change  string       `json:"change"`
	OldName string       `json:"old_name,omitempty"`
	// Added and Removed are an Iceberg table's.
	Added   *hookTotals `json:"added,omitempty"`
	Removed *hookTotals `json:"removed,omitempty"`
}

type hookTotals struct {
	Rows        int64 `json:"rows"`
	DataFiles   int64 `json:"data_files"`
	DeleteFiles int64 `json:"delete_files"`
}

func (in *inspection) askWebhook(ctx context.Context, c *policy.Check, commit *versioning.Commit, covered []*subject) (finding, error) {
	q := question{
		Type: "check", Check: c.Name, Run: in.run.ID, IsTrial: in.run.IsTrial, Author: in.run.Author, Message: commit.Message, Branch: in.run.Branch,
		Source: in.run.Source, SourceCommit: in.run.SourceCommit, TargetCommit: commit.Parents[0].String(), Commit: commit.ID.String(),
	}
	reads := tablesOf(covered, c)
	told := map[catalog.Change]bool{}
	for _, s := range covered {
		for _, change := range slices.DeleteFunc(slices.Clone(s.changes), func(change catalog.Change) bool { return told[change] }) {
			described, err := in.describe(ctx, s, change)
			if told[change], q.Changes = true, append(q.Changes, described); err != nil {
				return finding{reads: reads}, err
			}
		}
	}
	found, err := post(ctx, c, fmt.Sprintf("%s-%s-%s", in.run.ID, commit.ID.Short(), c.Name), q)
	found.reads = reads
	return found, err
}

func (in *inspection) describe(ctx context.Context, s *subject, change catalog.Change) (hookChange, error) {
	entry := change.Entry()
	described := hookChange{Name: entry.Name.String(), Kind: entry.Kind}
	described.Change, described.OldName = change.Describe()
	if change.To == nil || entry.Kind != catalog.Table || entry.Format != catalog.Iceberg {
		return described, nil
	}
	pair := &subject{before: change.From, after: change.To}
	if s.after != nil && s.after.ID == entry.ID {
		pair.after = s.after // without what was quarantined
	}
	defer pair.release()
	after, err := in.after(ctx, pair)
	if err != nil {
		return described, err
	}
	before, err := in.earlier(ctx, pair)
	if err != nil {
		return described, err
	}
	delta, err := after.workspace.Diff(ctx, cmp.Or(before, &version{}).list, after.list)
	if err == nil {
		described.Added, described.Removed = totalsOf(delta.Added), totalsOf(delta.Removed)
	}
	return described, err
}

func totalsOf(files []*manifest.Entry) *hookTotals {
	sum := manifest.Sum(files)
	return &hookTotals{sum.Rows, sum.DataFiles, sum.DeleteFiles}
}

// post takes anything but a clear yes for a no.
func post(parent context.Context, c *policy.Check, id string, q question) (finding, error) {
	ctx, cancel := context.WithTimeout(parent, c.Timeout)
	defer cancel()
	body, _ := json.Marshal(q) // strings and numbers cannot fail
	status, reply, err := c.Endpoint.Post(ctx, id, body)
	var answer struct {
		Allow   *bool  `json:"allow"`
		Message string `json:"message"`
	}
	switch host := webhook.Host(c.Endpoint.URL); {
	case parent.Err() != nil:
		return finding{}, parent.Err()
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil:
		return broken("%s did not answer in %s", host, c.Timeout), nil
	case err != nil:
		return broken("%s cannot be asked: %v", host, err), nil
	case status/100 != 2:
		return broken("%s answered with the status %d", host, status), nil
	case json.Unmarshal(reply, &answer) != nil || answer.Allow == nil:
		return broken(`%s did not answer with {"allow": true} or {"allow": false}`, host), nil
	case !*answer.Allow:
		return broken("%.1000s", cmp.Or(answer.Message, host+" denies it")), nil
	default:
		return passed("%.1000s", cmp.Or(answer.Message, host+" allows it")), nil
	}
}

package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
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
	// Added and Removed are those of a table whose rows Tarn reads.
	Added   *format.Totals `json:"added,omitempty"`
	Removed *format.Totals `json:"removed,omitempty"`
	// Rows pairs them by key. With RowsUnknown they could not be compared, and Added and Removed count whole files.
	Rows        *client.RowCounts `json:"rows,omitempty"`
	RowsUnknown bool              `json:"rows_unknown,omitempty"`
}

func (r *runner) checkHook(ctx context.Context, c *policy.Check, at *versioning.Commit, covered []*changedTable) error {
	q := question{
		Type: "check", Check: c.Name, Run: r.run.ID, IsTrial: r.run.IsTrial, Author: r.run.Author,
		Message: at.Message, Branch: r.run.Branch, Source: r.run.Source, SourceCommit: r.run.SourceCommit,
		TargetCommit: at.Parents[0].String(), Commit: at.ID.String(),
	}
	var reads []catalog.Name
	for _, t := range covered {
		if len(t.name) > 1 {
			reads = append(reads, t.name)
		}
	}
	told := map[catalog.Change]bool{}
	for _, t := range covered {
		for _, change := range where(t.changes, func(change catalog.Change) bool { return !told[change] }) {
			described, err := r.describe(ctx, t, change)
			if err != nil {
				return r.add(ctx, c, nil, finding{reads: reads}, err)
			}
			told[change], q.Changes = true, append(q.Changes, described)
		}
	}
	found, err := post(ctx, c, fmt.Sprintf("%s-%s-%s", r.run.ID, at.ID.Short(), c.Name), q)
	found.reads = reads
	return r.add(ctx, c, nil, found, err)
}

func (r *runner) describe(ctx context.Context, t *changedTable, change catalog.Change) (hookChange, error) {
	entry := change.Entry()
	described := hookChange{Name: entry.Name.String(), Kind: entry.Kind}
	described.Change, described.OldName = change.Describe()
	if change.To == nil || entry.Kind != catalog.Table {
		return described, nil
	}
	pair := &changedTable{before: change.From, after: change.To}
	if t.after != nil && t.after.ID == entry.ID {
		pair.after = t.after // without what was quarantined
	}
	defer pair.close()
	earlier, err := r.open(ctx, pair)
	if errors.Is(err, format.ErrRowsUnreadable) {
		return described, nil
	}
	if err == nil {
		described.Added, described.Removed, err = pair.rowsAfter.CountChanges(ctx, earlier)
	}
	if err != nil {
		return described, err
	}
	from, to := format.Version{}, format.Version{Entry: pair.after}
	if earlier != nil {
		from.Entry = pair.before
	}
	counts, err := r.config.Formats.Of(to.Entry).CountRows(ctx, from, to, r.guards[to.Entry.Name.Key()])
	if err != nil {
		described.RowsUnknown = true
		return described, ctx.Err()
	}
	described.Rows = &counts
	described.Added.Rows, described.Removed.Rows = counts.Added+counts.Changed, counts.Removed+counts.Changed
	return described, nil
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

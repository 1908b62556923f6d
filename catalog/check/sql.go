package check

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

func (r *runner) checkSQL(ctx context.Context, c *policy.Check, id versioning.CommitID, covered []*changedTable) error {
	reader, err := r.config.Catalog.ReadCommit(ctx, id)
	if err != nil {
		return err
	}
	if !c.Query.IsPerTable() {
		return r.checkQuery(ctx, c, reader, nil)
	}
	for _, t := range where(covered, func(t *changedTable) bool { return t.after != nil }) {
		if err := r.checkQuery(ctx, c, reader, t.name); err != nil {
			return err
		}
	}
	return nil
}

// checkQuery runs the query about a table, and notes the other tables whose rows it reads.
func (r *runner) checkQuery(ctx context.Context, c *policy.Check, reader *catalog.Reader, table catalog.Name) error {
	reads := c.Query.Tables()
	text, err := c.Query.Expand(table, func(name catalog.Name) (string, error) {
		entry, err := reader.Find(ctx, name)
		if err != nil {
			return "", err
		}
		if entry == nil {
			return "", catalog.ErrMissing(catalog.Table, name)
		}
		inTrino := format.TrinoTable{IsView: true}
		if entry.Kind == catalog.Table {
			inTrino, err = r.config.Formats.Of(entry).InTrino(entry)
		}
		if err != nil {
			return "", err
		}
		others, err := r.checkQueried(ctx, format.Version{Reader: reader, Entry: entry}, inTrino)
		reads = append(reads, others...)
		if err != nil {
			return "", err
		}
		return r.trinoName(entry.Name, reader.Commit.ID, inTrino)
	})
	var found finding
	if err == nil {
		found, err = r.query(ctx, c, text)
	}
	found.reads = reads
	return r.add(ctx, c, table, found, err)
}

// checkQueried refuses to have Trino read a table that could lead it elsewhere: Trino has rights of its own, and the
// rows come back as samples. It returns the other tables whose files that one names.
func (r *runner) checkQueried(ctx context.Context, table format.Version, in format.TrinoTable) ([]catalog.Name, error) {
	name := table.Entry.Name
	if in.IsView {
		return nil, fmt.Errorf("%s is a view, which Trino would run with its own rights: "+
			"put the view's query into the check, and name its tables there", name)
	}
	seen, err := r.config.Catalog.Restrict(ctx, r.caller, r.start)
	if err != nil {
		return nil, err
	}
	caller := r.caller
	if !seen.CanRead(catalog.Table, name) {
		caller = catalog.Server // the check names it, and the caller is not shown the result
	}
	guard, err := r.guardFor(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	err = r.config.Formats.CheckContents(ctx, table, guard, guard.CheckRead)
	return guard.OtherTables(), err
}

func (r *runner) trinoName(name catalog.Name, commit versioning.CommitID, in format.TrinoTable) (string, error) {
	parts := []string{r.policy.Trino.Catalog, strings.Join(name.Parent(), ".") + "@" + commit.String(), name.Last()}
	if in.NeedsHiveCatalog {
		parts[0] = r.policy.Trino.HiveCatalog
		if parts[0] == "" {
			return "", fmt.Errorf("%s is a Hive table, and the trino section has no hive-catalog", name)
		}
	}
	for i, part := range parts {
		parts[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(parts, "."), nil
}

func (r *runner) query(ctx context.Context, c *policy.Check, text string) (finding, error) {
	// Trino counts the offenders, and sends only the samples. The query's lines and columns keep their numbers,
	// which Trino uses in errors and for columns without a name.
	text = fmt.Sprintf("SELECT *, count(*) OVER () FROM (%s\n) LIMIT %d", text, rows.MaxSamples)
	columns, samples, err := r.policy.Trino.Query(ctx, text, c.Timeout)
	if err != nil || len(samples) == 0 {
		return passed("the query returns no row"), err
	}
	found, last := finding{isBroken: true}, len(columns)-1
	found.offenders, err = strconv.ParseInt(string(samples[0][last]), 10, 64)
	if err != nil {
		return finding{}, fmt.Errorf("the count from Trino is no number: %w", err)
	}
	found.message = "the query returns " + words.Count(found.offenders, "row")
	for _, row := range samples {
		sample := catalog.Sample{}
		for i, column := range columns[:last] {
			if _, isTaken := sample[column]; isTaken { // as after a join
				column = fmt.Sprintf("%s_col%d", column, i)
			}
			sample[column] = textOf(row[i])
		}
		found.samples = append(found.samples, sample)
	}
	return found, nil
}

func textOf(value json.RawMessage) *string {
	text := new(string(value))
	_ = json.Unmarshal(value, &text) // anything but a string or null stays as it is
	if text != nil {
		*text = fmt.Sprintf("%.*s", rows.MaxSampleText, *text)
	}
	return text
}

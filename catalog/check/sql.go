package check

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/check/internal/trino"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

func (in *inspection) checkSQL(ctx context.Context, c *policy.Check, commit *versioning.Commit, covered []*subject) error {
	reader, err := in.config.Catalog.ReadCommit(ctx, commit.ID)
	if err != nil {
		return err
	}
	var tables []catalog.Name
	for _, s := range covered {
		if s.after != nil && c.Query.IsPerTable() {
			tables = append(tables, s.name)
		}
	}
	if !c.Query.IsPerTable() {
		tables = []catalog.Name{nil}
	}
	for _, table := range tables {
		var found finding
		text, reads, err := in.expand(ctx, c, reader, table)
		if err == nil {
			found, err = in.query(ctx, c, text)
		}
		found.reads = reads
		if err := in.add(ctx, c, table, found, err); err != nil {
			return err
		}
	}
	return nil
}

// expand returns the query about a table, and the other tables whose rows it reads.
func (in *inspection) expand(
	ctx context.Context, c *policy.Check, reader *catalog.Reader, table catalog.Name,
) (text string, reads []catalog.Name, err error) {
	reads = c.Query.Tables()
	text, err = c.Query.Expand(table, func(name catalog.Name) (string, error) {
		entry, err := reader.Find(ctx, name)
		if err != nil {
			return "", err
		} else if entry == nil {
			return "", catalog.ErrMissing(catalog.Table, name)
		}
		others, err := in.checkQueried(ctx, reader, entry)
		reads = append(reads, others...)
		if err != nil {
			return "", err
		}
		return in.spell(reader, entry)
	})
	return text, reads, err
}

func (in *inspection) query(ctx context.Context, c *policy.Check, text string) (finding, error) {
	// Trino counts the offenders, and sends only the samples. The query's lines and columns keep their numbers,
	// which Trino uses in errors and for columns without a name.
	text = fmt.Sprintf("SELECT *, count(*) OVER () FROM (%s\n) LIMIT %d", text, rows.MaxSamples)
	settings := in.policy.Trino
	columns, rows, err := trino.Server{URL: settings.URL, User: settings.User, Secret: settings.Secret}.Query(ctx, text, c.Timeout)
	if err != nil || len(rows) == 0 {
		return passed("the query returns no row"), err
	}
	found, last := finding{isBroken: true}, len(columns)-1
	if found.offenders, err = strconv.ParseInt(string(rows[0][last]), 10, 64); err != nil {
		return finding{}, fmt.Errorf("the count from Trino is no number: %w", err)
	}
	found.message = "the query returns " + words.Count(found.offenders, "row")
	for _, row := range rows {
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

// spell names a table of a commit as Trino does.
func (in *inspection) spell(reader *catalog.Reader, entry *catalog.Entry) (string, error) {
	parts := []string{in.policy.Trino.Catalog, strings.Join(entry.Name.Parent(), ".") + "@" + reader.Commit.ID.String(), entry.Name.Last()}
	if entry.Format == catalog.Hive {
		if parts[0] = in.policy.Trino.HiveCatalog; parts[0] == "" {
			return "", fmt.Errorf("%s is a Hive table, and the trino section has no hive-catalog", entry.Name)
		}
	}
	for i, part := range parts {
		parts[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(parts, "."), nil
}

package checks

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const keys = "name: keys, tables: sales.orders, not-null: key"

func TestNullKeysAreStoppedUntilFixed(t *testing.T) {
	for _, way := range [][2]string{{"1", "copy-on-write"}, {"2", "merge-on-read"}, {"3", "merge-on-read"}} {
		t.Run("format "+way[0], func(t *testing.T) {
			t.Parallel()
			l := startWith(t, stack.Config{}, keys, plainColumns, "format-version", way[0], "write.delete.mode", way[1])
			l.etl.Append(`{"id":2,"key":"b"},{"id":3},{"id":4,"key":"d"}`)
			result := l.stopped("etl", "keys on sales.orders failed: in 1 of 3 rows, key is NULL")
			require.Equal(t, int64(1), result.Rows)
			require.Equal(t, "3", *result.Samples[0]["id"])
			require.Nil(t, result.Samples[0]["key"])
			l.main.Has(1)

			l.etl.Delete(3)
			merged := l.merge("etl")
			l.main.Has(1, 2, 4)
			runs := stack.Collect(t, l.API.CheckRuns(t.Context(), "etl"))
			require.Len(t, runs, 2)
			require.Equal(t, []string{"passed", merged.Commit.ID, merged.Commit.Meta["tarn.checks"]}, []string{runs[0].Outcome, runs[0].Commit, runs[0].ID})
			require.Equal(t, result, runs[1].Results[0])
		})
	}
}

func TestConditions(t *testing.T) {
	l := start(t, "")
	for i, c := range []struct{ check, good, bad, text string }{
		{"range: {column: amount, min: 0, max: 10}", `"amount":10`, `"amount":10.5`, "amount is not between 0 and 10"},
		{"range: {column: amount, min: 0}", `"amount":null`, `"amount":"NaN"`, "amount is not at least 0"},
		{"range: {column: at, max: 2020-01-01}", `"at":"2019-12-31T23:59:59Z"`, `"at":"2020-01-01T00:00:01Z"`, "at is not at most"},
		{"pattern: {column: key, regex: '[a-c]+'}", `"key":"cab"`, `"key":"cabs"`, "key does not match"},
		{"pattern: {column: key, regex: 'a{16}'}", `"key":"aaaaaaaaaaaaaaaa"`, `"key":"aaaaaaaaaaaaaaaaa"`, "key does not match"}, // bounds are cut at 16
		{"allowed-values: {column: KEY, values: [a, 007, '']}", `"key":"007"`, `"key":"7"`, "is not an allowed value"},
		{"not-null: [key, amount]", `"key":"","amount":0`, `"key":"k"`, "key or amount is NULL"},
	} {
		l.apply("name: c, tables: sales, " + c.check)
		good, bad := fmt.Sprint("good", i), fmt.Sprint("bad", i)
		l.fork(bad).Append(`{"id":2,` + c.good + `},{"id":3,` + c.bad + `}`)
		require.Equal(t, int64(1), l.stopped(bad, c.text).Rows, c.check)
		l.fork(good).Append(`{"id":2,` + c.good + `}`)
		require.Equal(t, "passed", l.merge(good).Checks.Outcome, c.check)
	}
}

func TestStatisticsAnswerWithoutTheDataFiles(t *testing.T) {
	l := start(t, keys+"\nname: amounts, tables: sales, range: {column: id, min: 1}\nname: size, row-count: {min: 3}")
	l.etl.Append(`{"id":2,"key":"b"},{"id":3,"key":"c"}`)
	for _, path := range l.Files() {
		if strings.HasSuffix(path, ".parquet") {
			require.NoError(t, os.Remove(path))
		}
	}
	require.Contains(t, l.merge("etl").Checks.Results[0].Message, "0 files read")
}

func TestOldRowsAreJudgedOnlyWhenTheyComeBackOrChangeMeaning(t *testing.T) {
	t.Parallel()
	l := startWith(t, stack.Config{}, keys, plainColumns, "write.delete.mode", "merge-on-read")
	l.main.Append(`{"id":2},{"id":3,"key":"c"}`)
	l.etl.Append(`{"id":4,"key":"d"}`)
	l.merge("etl")
	_, err := l.API.RunChecks(t.Context(), client.TrialRequest{Source: "main"})
	failure(t, err, "in 1 of 4 rows")

	l.main.Delete(2)
	undo := client.RevertRequest{Commit: "main", Branch: "main"}
	_, err = l.API.Revert(t.Context(), undo)
	failure(t, err, "key is NULL")

	l.fork("swap").Alter(func(u *table.UpdateSchema) { u.RenameColumn([]string{"key"}, "old") }).
		Alter(func(u *table.UpdateSchema) {
			u.AddColumn([]string{"key"}, iceberg.PrimitiveTypes.String, "", false, nil)
		})
	require.Equal(t, int64(3), l.stopped("swap", "key is NULL").Rows)

	undo.OverrideChecks = "row 2 is a test order"
	result, err := l.API.Revert(t.Context(), undo)
	require.NoError(t, err)
	l.main.Has(1, 2, 3, 4)
	require.Equal(t, undo.OverrideChecks, result.Commit.Meta["tarn.checks-overridden"])
	require.Contains(t, string(l.Do("GET", "/api/v1/audit", nil).Body), undo.OverrideChecks)
}

func TestACheckThatCannotRunFails(t *testing.T) {
	l := start(t, "name: typo, tables: sales, not-null: kye")
	l.etl.Append(`{"id":2,"key":"b"},{"id":3,"key":"c"}`)
	l.stopped("etl", "the table has no column kye")
	l.apply("name: letters, tables: sales, pattern: {column: key, regex: '[a-z]'}")
	for _, path := range l.Files() {
		if strings.HasSuffix(path, ".parquet") {
			require.NoError(t, os.WriteFile(path, []byte("PAR1 torn"), 0o644))
		}
	}
	l.stopped("etl", "it could not be run")
}

func TestEachRowCheckReportsAnUnreadableFile(t *testing.T) {
	l := start(t, "name: letters, tables: sales, pattern: {column: key, regex: '[a-z]'}\n"+
		"name: known, tables: sales, allowed-values: {column: key, values: [b, c]}")
	l.etl.Append(`{"id":2,"key":"b"},{"id":3,"key":"c"}`)
	for _, path := range l.Files() {
		if strings.HasSuffix(path, ".parquet") {
			require.NoError(t, os.WriteFile(path, []byte("PAR1 torn"), 0o644))
		}
	}
	l.stopped("etl", "it could not be run")
	runs := stack.Collect(t, l.API.CheckRuns(t.Context(), "etl"))
	require.Len(t, runs, 1)
	require.Len(t, runs[0].Results, 2)
	for _, result := range runs[0].Results {
		require.Equal(t, "failed", result.Outcome, result.Check)
		require.Contains(t, result.Message, "it could not be run: cannot read", result.Check)
	}
}

func TestSeverity(t *testing.T) {
	l := start(t, keys+", threshold: 20%")
	l.etl.Append(`{"id":2},{"id":3,"key":"c"},{"id":4,"key":"d"},{"id":5,"key":"e"}`)
	l.stopped("etl", "the threshold is 20%")
	l.etl.Append(`{"id":6,"key":"f"}`)
	require.Equal(t, "warned", l.merge("etl").Checks.Outcome)
	l.apply(keys + ", severity: warn")
	l.etl.Append(`{"id":7}`)
	require.Equal(t, "warned", l.merge("etl").Checks.Outcome)
	l.main.Has(1, 2, 3, 4, 5, 6, 7)
}

func TestRowCountIsThatOfTheMergedResult(t *testing.T) {
	t.Parallel()
	l := startWith(t, stack.Config{}, "name: size, row-count: {max: 4, min-change: -25%}", plainColumns, "write.delete.mode", "merge-on-read")
	l.etl.Append(`{"id":2},{"id":3}`)
	l.main.Append(`{"id":4},{"id":5},{"id":6}`)
	l.stopped("etl", "it has 6 rows, and the maximum is 4")
	l.fork("purge").Delete(4).Delete(5)
	l.stopped("purge", "it goes from 4 to 2 rows")
	l.fork("trim").Delete(4)
	l.merge("trim")
}

func TestFreshness(t *testing.T) {
	t.Parallel()
	l := startWith(t, stack.Config{}, "name: fresh, tables: sales, freshness: {column: at, max-age: 1d}", plainColumns, "write.delete.mode", "merge-on-read")
	now := time.Now().UTC().Format(time.RFC3339)
	l.etl.Append(`{"id":2,"at":"2020-01-01T00:00:00Z"},{"id":3,"at":"` + now + `"}`).Delete(3)
	l.stopped("etl", "its newest at is 2020-01-01")
	l.etl.Append(`{"id":4,"at":"` + now + `"}`)
	l.merge("etl")
}

func TestDirectCommits(t *testing.T) {
	l := start(t, keys+", direct: true\nname: merges-only, tables: sales, not-null: amount")
	require.ErrorContains(t, l.main.TryAppend(`{"id":2}`), "key is NULL")
	l.main.Append(`{"id":3,"key":"c"}`).Has(1, 3)
	l.etl.Append(`{"id":4}`)
	runs := stack.Collect(t, l.API.CheckRuns(t.Context(), ""))
	require.Len(t, runs, 1)
	require.Equal(t, "failed", runs[0].Outcome)
}

func TestEveryWayOfPublishingIsChecked(t *testing.T) {
	l := start(t, keys)
	l.etl.Append(`{"id":2}`)
	l.Rows("etl", "sales.staged").Create(plainColumns).Append(`{"id":9}`)
	l.Branch("swap", "etl")
	l.REST("swap").Drop(orders)
	l.REST("swap").Rename("sales.staged", orders)
	ctx, head := t.Context(), l.Head("main").ID
	_, squash := l.API.Merge(ctx, client.MergeRequest{Source: "etl", Target: "main", Squash: true})
	_, pick := l.API.CherryPick(ctx, client.CherryPickRequest{Commit: "etl~2", Branch: "main"})
	_, restore := l.API.Restore(ctx, client.RestoreRequest{Name: orders, From: "etl", Branch: "main"})
	_, swap := l.tryMerge("swap")
	_, trial := l.API.RunChecks(ctx, client.TrialRequest{Source: "etl"})
	for _, err := range []error{squash, pick, restore, swap, trial} {
		failure(t, err, "key is NULL")
	}
	l.fork("good").Append(`{"id":3,"key":"c"}`)
	result, err := l.API.RunChecks(ctx, client.TrialRequest{Source: "good"})
	require.NoError(t, err)
	require.True(t, result.Checks.Trial)
	require.Equal(t, head, l.Head("main").ID)
}

// Such a pattern would guard no table.
func TestCurlyQuotesAroundATableAreRefused(t *testing.T) {
	l := start(t, "name: a, tables: sales.orders, not-null: id")
	_, err := l.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: "checks: [{name: a, tables: “sales.orders”, not-null: id}]"})
	require.ErrorContains(t, err, "curly quotes")
}

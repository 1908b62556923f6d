package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

func TestARowDiffPairsAnyTwoVersions(t *testing.T) {
	s, main := start(t)
	s.Tag("empty", "main")
	rows := s.Rows("main", "db.t").Create("id long, v string").Append(`{"id":1,"v":"a"},{"id":2,"v":"b"}`)
	main.CreateView("db.view", "select 1")
	for _, branch := range []string{"dev", "renamed", "remade"} {
		s.Branch(branch, "main")
	}
	s.Rows("dev", "db.t").Delete(1).Append(`{"id":1,"v":"x"},{"id":3,"v":"c"}`)
	s.REST("renamed").Rename("db.t", "db.u")
	s.Rows("renamed", "db.u").Delete(2)
	s.REST("remade").Drop("db.t")
	s.Rows("remade", "db.t").Create("v string, id long").Append(`{"id":1,"v":"a"}`)
	rows.Append(`{"id":9,"v":"z"}`)

	for query, want := range map[string]client.RowCounts{
		"from=main&to=dev&table=db.t":                        {Added: 2, Removed: 2},
		"from=main&to=dev&table=db.t&merge_base=true":        {Added: 2, Removed: 1},
		"from=main&to=dev&table=db.t&key=id":                 {Added: 1, Removed: 1, Changed: 1},
		"from=main&to=dev&table=db.t&key=id&where=id+%3D+1":  {Changed: 1},
		"from=main&to=main&table=db.t":                       {},
		"from=empty&to=main&table=db.t":                      {Added: 3},
		"from=main&to=empty&table=db.t":                      {Removed: 3},
		"from=main&to=renamed&table=db.t":                    {Removed: 2},
		"from=main&to=renamed&table=db.u&merge_base=true":    {Removed: 1},
		"from=main&to=remade&table=DB.T&key=id,+v&limit=100": {Removed: 2},
	} {
		var diff client.ComparedRows
		s.Do(http.MethodGet, root+"/diff/rows?"+query, nil).OK().Into(&diff)
		assert.Equal(t, want, diff.RowCounts, query)
		assert.Len(t, diff.Rows, int(want.Added+want.Removed+want.Changed), query)
	}

	counted, err := s.API.DiffRows(t.Context(), client.RowDiffQuery{From: "empty", To: "main", Table: "db.t"})
	require.NoError(t, err)
	require.Equal(t, []any{s.Head("empty").ID, s.Head("main").ID, int64(3), 0}, []any{counted.From, counted.To, counted.Added, len(counted.Rows)})
}

func TestBadQuestionsAboutRowsAreRefused(t *testing.T) {
	s, main, _ := fork(t, "db.t")
	main.CreateView("db.view", "select 1")
	const diff = "/diff/rows?from=dev&to=main"
	for path, message := range map[string]string{
		diff:                                    `"table" is missing`,
		diff + "&table=db":                      "NAMESPACE.TABLE",
		diff + "&table=db.nope":                 "db.nope",
		diff + "&table=db.view":                 "is a view",
		diff + "&table=db.t&limit=100001":       "from 0 to 100000",
		diff + "&table=db.t&key=id,":            "is empty",
		"/blame?table=db.t":                     `"where" is missing`,
		"/blame?table=db.view&where=true":       "is a view",
		"/blame?table=db.t&where=true&limit=0":  "from 1 to 10000",
		"/blame?table=db.t@nope&where=true":     `"nope"`,
		"/blame?table=db.nope&where=true&rev=v": `"v"`,
	} {
		assert.ErrorContains(t, s.Do(http.MethodGet, root+path, nil).Err(), strings.ReplaceAll(message, `"`, `\"`), path)
	}
	for choice, message := range map[string]string{
		`"key":{"db.t":[]}`:                        "from 1 to 1000 columns",
		`"key":{"db.t":["id","id"]}`:               "twice",
		`"key":{"db.t":["id"],"DB.T":["v"]}`:       "twice",
		`"key":{"db":["id"]}`:                      "NAMESPACE.TABLE",
		`"prefer":{"db.t":"mine"}`:                 "source, target or both",
		`"prefer":{"db.t@dev":"source"}`:           "no revision",
		`"conflict_rows":10001`:                    "from 1 to 10000",
		`"prefer":{"db.misspelt":"both"},"key":{}`: "neither side has a table",
	} {
		for path, fields := range map[string]string{
			"/merge": `"source":"main","target":"dev"`, "/check-runs": `"source":"main","target":"dev"`,
			"/revert": `"commit":"main","branch":"main"`, "/cherry-pick": `"commit":"main","branch":"dev"`,
		} {
			s.Do(http.MethodPost, root+path, "{"+fields+","+choice+"}").Fails(http.StatusBadRequest, "invalid", message)
		}
	}
}

func TestKeysAndPreferencesReachEveryWayToMerge(t *testing.T) {
	s, _ := start(t)
	rows := s.Rows("main", "db.t").Create("id long, v string").Append(`{"id":1,"v":"a"},{"id":2,"v":"a"}`)
	s.Branch("dev", "main")
	s.Rows("dev", "db.t").Delete(1).Delete(2).Append(`{"id":1,"v":"dev"},{"id":2,"v":"dev"}`)
	rows.Delete(1).Delete(2).Append(`{"id":1,"v":"<main>"},{"id":2,"v":"main"},{"id":3,"v":"main"}`)
	ctx, key := t.Context(), map[string][]string{"db.t": {"id"}}

	_, err := s.API.Merge(ctx, client.MergeRequest{Source: "dev", Target: "main", MergeOptions: client.MergeOptions{Key: key, ConflictRows: 1}})
	conflicts := refused(t, err, "conflict", `(base: v="a"; source: v="dev"; target: v="<main>")`).Conflicts[0].Rows
	require.EqualValues(t, 2, conflicts.Count)
	require.Len(t, conflicts.Rows, 1)
	require.Equal(t, "id=1", words.Cells(conflicts.Rows[0].Base, conflicts.Key))

	choices := client.RowChoices{Key: key, Prefer: map[string]client.Side{"db.t": client.Source}}
	_, err = s.API.RunChecks(ctx, client.TrialRequest{Source: "dev", RowChoices: choices})
	require.NoError(t, err)
	request, err := s.API.OpenReview(ctx, client.NewReview{Source: "dev", Target: "main"})
	require.NoError(t, err)
	_, err = s.API.MergeReviewWith(ctx, request.ID, client.ReviewMerge{RowChoices: choices})
	require.NoError(t, err)
	require.Equal(t, []string{"1 dev", "2 dev", "3 main"}, rows.Read("id", "v"))
}

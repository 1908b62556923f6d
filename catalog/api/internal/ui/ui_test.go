package ui

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestSigningInLeadsNowhereButHere(t *testing.T) {
	for _, target := range []string{"/", "/?rev=a/../b", "/ui/compare?source=dev"} {
		require.Equal(t, target, localAddress(target))
	}
	for _, target := range []string{"", "//example.com", `/\example.com`, "https://example.com", `/ui/../\example.com`, "/ui/\t/x", "/api/v1/tokens"} {
		require.Equal(t, "/", localAddress(target), target)
	}
}

func TestTheWayBackKeepsWhatWasTyped(t *testing.T) {
	back := func(referer string, form url.Values) string {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://tarn/ui/merge", nil)
		r.Header.Set("Referer", referer)
		r.PostForm = form
		return (&visit{r: r}).returnAddress()
	}
	const from = "/ui/compare?source=dev&squash=on"
	require.Equal(t, "/ui/compare?message=a%26b&source=dev", back("http://tarn"+from, url.Values{"message": {"a&b"}, "token": {"secret"}, "take:t": {"source"}}))
	require.Equal(t, from, back("http://tarn"+from, url.Values{"message": {strings.Repeat("x", maxAddressBytes)}}))
	for _, referer := range []string{"", "http://elsewhere" + from, "http://tarn//elsewhere", "http://tarn/ui/sign-in"} {
		require.Equal(t, "/", back(referer, url.Values{"message": {"a"}}), referer)
	}
}

func TestAMergedBranchHasALaneOfItsOwn(t *testing.T) {
	g := drawGraph([]client.Commit{
		{ID: "merge", Parents: []string{"main", "dev"}}, {ID: "dev", Parents: []string{"base"}}, {ID: "main", Parents: []string{"base"}}, {ID: "base"},
	}, nil)
	require.Equal(t, 2*laneWidth, g.Width)
	for i, lane := range []int{0, 1, 0, 0} {
		require.Equal(t, laneX(lane), g.Rows[i].X)
	}
	require.Equal(t, []graphLine{line(0, 24, 0, 48), line(0, 24, 1, 48)}, g.Rows[0].Lines)
	require.Equal(t, []graphLine{line(0, 0, 0, 24), line(1, 0, 0, 24)}, g.Rows[3].Lines)
}

func TestAPlotStaysInItsFrame(t *testing.T) {
	at := func(second, rows int64) client.Snapshot {
		return client.Snapshot{Time: time.Unix(second, 0), Rows: &rows}
	}
	require.Nil(t, plotRows([]client.Snapshot{{}}))
	for _, snapshots := range [][]client.Snapshot{{at(1, 0)}, {at(1, 7), at(1, 3)}, {at(5, math.MaxInt64), at(99, 1), {}, at(0, 4), at(2, 0)}} {
		p, left := plotRows(snapshots), plotLeft
		for _, point := range p.Points {
			require.True(t, left <= point.X && point.X <= plotRight && plotTop <= point.Y && point.Y <= plotBottom, point)
			left = point.X
		}
	}
}

func TestACellKeepsItsValue(t *testing.T) {
	require.Nil(t, cell(json.RawMessage("null")))
	for value, want := range map[string]string{`9007199254740993`: "9007199254740993", `"null"`: "null", `""`: "", `["\u003c","\\u003c"]`: `["<","\\u003c"]`} {
		require.Equal(t, want, *cell(json.RawMessage(value)))
	}
}

func TestAQueryQuotesItsNames(t *testing.T) {
	require.Equal(t, "SELECT * FROM `a``b`.`c\"` LIMIT 10", selectFrom("`", "a`b", `c"`))
}

package bench_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api"
)

// BenchmarkPages renders the web UI's pages for a catalog of 100,000 tables and 100,000 commits.
func BenchmarkPages(b *testing.B) {
	const size = 100_000
	server := catalogOf(b, size)
	server.Branch("old", "main")
	commit(server.REST("old"), liveTable(0))
	lengthen(b, server, size)
	s := &sized{Server: server, main: server.REST("main")}
	branch := s.diverge()
	ui := api.NewUI(server.OwnAPI, "")
	for _, page := range [][2]string{
		{"browse", "/"}, {"table", "/ui/table?table=db.live7"}, {"table-history", "/ui/table?table=db.live7&tab=history"},
		{"search-names", "/ui/search?text=t99999&in=names"},
		{"history", "/ui/history?all=true"}, {"compare", "/ui/compare?source=" + branch}, {"compare-old", "/ui/compare?source=old"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				reply := httptest.NewRecorder()
				ui.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, page[1], nil))
				require.Equal(b, http.StatusOK, reply.Code)
				require.NotContains(b, reply.Body.String(), `class="problem"`)
			}
		})
	}
}

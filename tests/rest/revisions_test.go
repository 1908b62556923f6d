package rest

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// mark creates branches whose sales.orders says, in a property, which branch it is on.
func mark(s *stack.Server, branches ...string) {
	for _, branch := range branches {
		if branch != "main" {
			s.Branch(branch, "main")
		}
		s.REST(branch).Update("sales.orders", stack.SetProperties("on", branch)).OK()
	}
}

func markAt(s *stack.Server, path string) string {
	return table(s.Do(get, path, nil)).Metadata.Properties["on"]
}

func prefixAt(s *stack.Server, path string) string {
	var config struct{ Overrides struct{ Prefix string } }
	s.Do(get, path, nil).Into(&config)
	return config.Overrides.Prefix
}

func TestPrecedenceOfRevisions(t *testing.T) {
	s, _ := shop(t)
	mark(s, "main", "a", "b", "c")
	for path, want := range map[string]string{
		"/iceberg/v1/namespaces/sales/tables/orders":             "main",
		"/iceberg/v1/a/namespaces/sales/tables/orders":           "a",
		"/iceberg/a/v1/namespaces/sales/tables/orders":           "a",
		"/iceberg/a/v1/a/namespaces/sales/tables/orders":         "a",
		"/iceberg/v1/a/namespaces/sales@b/tables/orders":         "b",
		"/iceberg/v1/a/namespaces/sales%40b/tables/orders":       "b",
		"/iceberg/v1/a/namespaces/sales/tables/orders@c":         "c",
		"/iceberg/v1/a/namespaces/sales@b/tables/orders@c":       "c",
		"/iceberg/a/v1/namespaces/sales/tables/orders@main":      "main",
		"/iceberg/v1/A/namespaces/SALES/tables/Orders":           "a",
		"/iceberg/v1/main/namespaces/sales/tables/orders%40B":    "b",
		"/iceberg/v1/main/namespaces/sales/tables/orders@c~1":    "main",
		"/iceberg/v1/main/namespaces/sales/tables/orders@c%7E01": "main",
	} {
		require.Equal(t, want, markAt(s, path), path)
	}
	for query, want := range map[string]string{
		"": "main", "?warehouse=": "main", "?warehouse=a": "a", "?warehouse=A": "a",
		"?warehouse=s3://bucket/lake": "main", "?warehouse=file:/lake": "main", "?warehouse=/lake": "main",
	} {
		require.Equal(t, want, prefixAt(s, "/iceberg/v1/config"+query), query)
	}
	require.Equal(t, "a", prefixAt(s, "/iceberg/a/v1/config?warehouse=s3://bucket/lake"))
	require.Equal(t, "a", prefixAt(s, "/iceberg/a/v1/config?warehouse=a"))
	s.Do(get, "/iceberg/a/v1/config?warehouse=b", nil).Fails(400, "BadRequestException", "give one")
}

func TestEveryRevisionWorksInEverySpelling(t *testing.T) {
	s, _ := shop(t)
	branches := []string{
		"feature/x", "Mixed.Case_1-2", "namespaces", "config", "tables", "v1", "release/v1", "v1/fix", "v1/v1", "a/namespaces/b",
	}
	mark(s, "main")
	mark(s, branches...)
	s.Tag("2026/q1", "feature/x")
	id, now := s.Head("v1").ID, time.Now().Add(time.Minute).In(time.FixedZone("", 2*3600))
	want := map[string]string{
		"2026/q1": "feature/x", id: "v1", id[:10]: "v1", "release/v1~1": "main", id + "~": "main",
		"feature/x@{" + now.Format(time.RFC3339) + "}": "feature/x", "v1@{0 seconds ago}~1": "main",
	}
	for _, branch := range branches {
		want[branch] = branch
	}
	for revision, on := range want {
		uri := "/iceberg/" + strings.ReplaceAll(url.PathEscape(revision), "%2F", "/")
		prefix := s.REST(revision).Prefix
		require.Regexp(t, `^[A-Za-z0-9._-]+$`, prefix, "the prefix needs escaping")
		require.Equal(t, prefix, prefixAt(s, uri+"/v1/config"), revision)
		for _, path := range []string{
			"/iceberg/v1/" + prefix + ordersPath,
			uri + "/v1/" + prefix + ordersPath,
			uri + "/v1" + ordersPath,
			"/iceberg/v1" + stack.TablePath("sales.orders") + url.PathEscape("@"+revision),
			"/iceberg/v1/namespaces/" + url.PathEscape("sales@"+revision) + "/tables/orders",
		} {
			require.Equal(t, on, markAt(s, path), path)
		}
	}
}

func TestRelativeRevisionIsPinnedForASession(t *testing.T) {
	s, main := shop(t)
	main.Append("sales.orders")
	before := s.REST("main~1")
	main.Append("sales.orders")
	require.Empty(t, before.Load("sales.orders").Lineage())
}

func TestRevisionInABodyWritesToThatBranch(t *testing.T) {
	s, main := shop(t)
	s.Branch("dev", "main")
	dev, before := s.REST("dev"), s.Head("main").ID

	main.CreateNamespace("sales@dev.eu")
	main.CreateTable("sales.items@dev")
	main.CreateTable("sales@dev.eu.vat")
	main.CreateView("sales.report@dev", "SELECT 1")
	main.Rename("sales.items@dev", "sales@dev.lines")
	first := main.Append("sales.orders@dev")
	second := dev.Load("sales.orders").NextAppend()
	main.Do(post, ordersPath, second.To("sales.orders@dev")).OK()
	main.Drop("sales.eu@dev.vat")

	require.Equal(t, before, s.Head("main").ID)
	require.Equal(t, []string{"lines", "orders"}, list(dev, tablesPath).names())
	require.Equal(t, []int64{second.Snapshot.ID, first}, dev.Load("sales.orders").Lineage())
	require.Equal(t, []string{"sales@dev"}, list(main, "/namespaces/sales@dev/tables").Identifiers[0].Namespace,
		"what is listed on dev must load from dev")
	require.Equal(t, [][]string{{"sales@dev", "eu"}}, list(main, "/namespaces?parent=sales@dev").Namespaces)
}

func TestOneRequestChangesOneBranch(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.items")
	s.Branch("dev", "main")
	defer unchanged(t, s)()
	orders, items := main.Load("sales.orders").NextAppend(), main.Load("sales.items").NextAppend()
	for path, body := range map[string]any{
		"/tables/rename":       move("sales.orders@dev", "sales.renamed"),
		"/transactions/commit": stack.Transaction(orders.To("sales.orders"), items.To("sales.items@dev")),
		ordersPath + "@main":   orders.To("sales.orders@dev"),
	} {
		main.Do(post, path, body).Fails(400, "BadRequestException", "one request changes one branch")
	}
	main.Do(post, ordersPath, orders.To("sales.items")).Fails(400, "BadRequestException", "the body names sales.items")
}

func TestUnknownRevisionNeverMeansMain(t *testing.T) {
	s, _ := shop(t)
	defer unchanged(t, s)()
	s.Do(get, "/iceberg/v1/config?warehouse=nope", nil).Fails(404, "NoSuchWarehouseException", `"nope"`)
	s.Do(get, "/iceberg/nope/v1/config", nil).Fails(404, "NoSuchWarehouseException", `"nope"`)
	for _, path := range []string{"/v1/nope" + tablesPath, "/nope/v1" + tablesPath, "/v1/namespaces/sales@nope/tables"} {
		s.Do(get, "/iceberg"+path, nil).Fails(404, "NotFoundException", `"nope"`)
		s.Do(post, "/iceberg"+path, newTable("t", nil)).Fails(404, "NotFoundException", `"nope"`)
		s.Do(del, "/iceberg"+path+"/orders", nil).Fails(404, "NotFoundException", `"nope"`)
	}
	s.Do(get, "/iceberg/v1"+ordersPath+"@main~99", nil).Fails(404, "NotFoundException", "not that long")
	s.Do(get, "/iceberg/v1"+ordersPath+"@main@%7B2001-01-01%7D", nil).Fails(404, "NotFoundException", "2001-01-01")
	for _, path := range []string{"/v1" + ordersPath + "@", "/v1" + ordersPath + "@a%20b", "/v1/.!" + ordersPath, "/v1/." + ordersPath} {
		s.Do(get, "/iceberg"+path, nil).Fails(400, "BadRequestException", "revision")
	}
}

func TestOnlyABranchTakesWrites(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	s.Tag("frozen", "main")
	defer unchanged(t, s)()
	orders := main.Load("sales.orders")
	for revision, what := range map[string]string{"frozen": "is a tag", s.Head("main").ID: "is a commit", "main~0": "is a commit"} {
		rest := s.REST(revision)
		for path, body := range map[string]any{
			"/namespaces":                    object{"namespace": []string{"new"}},
			"/namespaces/sales/properties":   object{"updates": object{"a": "b"}},
			"/namespaces/sales/register":     object{"name": "t", "metadata-location": orders.MetadataLocation},
			"/namespaces/sales/views/report": stack.Commit{Updates: []object{stack.SetProperties("a", "b")}},
			"/tables/rename":                 move("sales.orders", "sales.renamed"),
			"/transactions/commit":           stack.Transaction(orders.NextAppend().To("sales.orders")),
			tablesPath:                       newTable("t", nil),
			tablesPath + "?staged":           newTable("t", object{"stage-create": true}),
			ordersPath:                       orders.NextAppend(),
			ordersPath + "/unregister":       nil,
		} {
			rest.Do(post, path, body).Fails(400, "BadRequestException", what)
		}
		rest.Do(del, ordersPath, nil).Fails(400, "BadRequestException", what)
	}
	require.Equal(t, s.Head("main").ID, s.Head("frozen").ID)
}

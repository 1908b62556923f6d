// Package imports checks what an import decides, with a second Tarn as the source. It may import
// anything but cmd.
package imports

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type fixture struct {
	t            *testing.T
	server       *stack.Server
	source, tarn *stack.REST
}

// newFixture's source has these tables in the namespace s.
func newFixture(t *testing.T, tables ...string) fixture {
	source := stack.New(t)
	server := stack.Start(t, stack.Config{Files: files.Config{Allowed: []string{source.Config.Files.Warehouse}}})
	f := fixture{t, server, source.REST("main"), server.REST("main")}
	f.source.CreateNamespace("s")
	for _, name := range tables {
		f.source.CreateTable("s." + name)
	}
	return f
}

func tableAt(name, location string) client.ImportEntry {
	return client.ImportEntry{Kind: "table", Path: strings.Split(name, "."), Format: "iceberg", MetadataLocation: location}
}

func (f fixture) table(name string) client.ImportEntry {
	return tableAt(name, f.source.Load(name).MetadataLocation)
}

func namespace(name string, properties map[string]string) client.ImportEntry {
	return client.ImportEntry{Kind: "namespace", Path: []string{name}, Properties: properties}
}

// expect imports entries. want has, for each name in the report, a pattern for "OUTCOME: REASON".
func (f fixture) expect(want map[string]string, entries ...client.ImportEntry) {
	f.t.Helper()
	before := f.server.Head("main")
	result, err := f.server.API.Import(f.t.Context(), client.ImportRequest{Branch: "main", Source: "old", Entries: entries})
	require.NoError(f.t, err)
	got := map[string]string{}
	for outcome, lines := range map[string][]client.Imported{
		"added": result.Added, "updated": result.Updated, "unchanged": result.Unchanged, "skipped": result.Skipped, "gone": result.Gone,
	} {
		for _, line := range lines {
			got[line.Name] = outcome + ": " + line.Reason
		}
	}
	require.Len(f.t, got, len(want), got)
	for name, pattern := range want {
		require.Regexp(f.t, "^"+pattern, got[name], name)
	}
	if len(result.Added)+len(result.Updated) == 0 {
		require.Equal(f.t, before.ID, f.server.Head("main").ID)
	} else {
		require.Equal(f.t, []string{before.ID}, f.server.Head("main").Parents)
	}
}

func appendTo(rest *stack.REST, name string) (table stack.Table) {
	rest.Do(http.MethodPost, stack.TablePath(name), rest.Load(name).NextAppend()).Into(&table)
	return table
}

func TestARerunNeverOverwritesTarnsCommits(t *testing.T) {
	f := newFixture(t, "neither", "source", "tarn", "both")
	all := func() []client.ImportEntry {
		return []client.ImportEntry{f.table("s.neither"), f.table("s.source"), f.table("s.tarn"), f.table("s.both")}
	}
	f.expect(map[string]string{"s.neither": "added", "s.source": "added", "s.tarn": "added", "s.both": "added"}, all()...)
	require.Empty(t, f.server.Files())
	appendTo(f.source, "s.both")
	kept := map[string]stack.Table{"s.source": appendTo(f.source, "s.source"), "s.tarn": appendTo(f.tarn, "s.tarn"), "s.both": appendTo(f.tarn, "s.both")}

	want := map[string]string{"s.neither": "unchanged", "s.source": "updated", "s.tarn": "unchanged: .*Tarn only", "s.both": "skipped: .*both"}
	f.expect(want, all()...)
	want["s.source"] = "unchanged"
	f.expect(want, all()...)
	for name, table := range kept {
		require.Equal(t, table.MetadataLocation, f.tarn.Load(name).MetadataLocation, name)
	}
}

func TestRenamedReplacedAndDroppedTables(t *testing.T) {
	f := newFixture(t, "a", "b", "c", "d")
	f.expect(map[string]string{"s.a": "added", "s.b": "added", "s.c": "added", "s.d": "added"}, f.table("s.a"), f.table("s.b"), f.table("s.c"), f.table("s.d"))
	f.source.Rename("s.a", "s.a2")
	f.tarn.Rename("s.b", "s.b2")
	f.source.Drop("s.c")
	f.source.CreateTable("s.c")
	f.tarn.CreateTable("s.own")
	f.expect(map[string]string{"s.a2": "skipped: .* as s.a: .*renamed", "s.b": "skipped: .* as s.b2: .*renamed", "s.c": "skipped: .*taken", "s.d": "gone"},
		f.table("s.a2"), f.table("s.b"), f.table("s.c"))
	f.expect(map[string]string{"s": "skipped: denied"}, client.ImportEntry{Kind: "namespace", Path: []string{"s"}, Problem: "denied"})
}

func TestARegisteredTableFollowsItsOwnHistory(t *testing.T) {
	f := newFixture(t, "t")
	f.tarn.CreateNamespace("s")
	f.tarn.Do(http.MethodPost, "/namespaces/s/register", stack.Object{"name": "t", "metadata-location": f.table("s.t").MetadataLocation}).OK()
	appendTo(f.source, "s.t")
	f.expect(map[string]string{"s.t": "updated"}, f.table("s.t"))
}

func TestEverySkipHasItsReason(t *testing.T) {
	f := newFixture(t, "a", "b", "c")
	a, b, c := f.source.Load("s.a"), f.table("s.b").MetadataLocation, f.table("s.c").MetadataLocation
	damaged, elsewhere := filepath.Join(stack.LocalPath(a.Folder()), "damaged.json"), t.TempDir()
	require.NoError(t, os.WriteFile(damaged, []byte("{"), 0o600))
	f.expect(map[string]string{
		"s.a": "added", "s.twin": "skipped: Tarn has this table as s.a", "s.delta": "skipped: it is not an Iceberg table",
		"s.outside": "skipped: .*--allow-location " + elsewhere + ",", "s.missing": "skipped: .*unreadable.*no such file", "s.damaged": "skipped: .*unreadable",
		"s.a@b": "skipped: Tarn cannot hold its name", "top": "skipped: .*needs a namespace",
		"s.b": "skipped: .*only in case from s.B", "s.B": "skipped: .*only in case from s.b",
		"n": "skipped: .*only in case", "N": "skipped: .*only in case", "N.c": "skipped: its namespace N differs",
	},
		f.table("s.a"), tableAt("s.twin", a.MetadataLocation), client.ImportEntry{Kind: "table", Path: []string{"s", "delta"}, Format: "delta"},
		tableAt("s.outside", elsewhere+"/metadata/1.json"), tableAt("s.missing", b+".no"), tableAt("s.damaged", damaged),
		tableAt("s.a@b", b), tableAt("top", b), tableAt("s.b", b), tableAt("s.B", c), namespace("n", nil), namespace("N", nil), tableAt("N.c", c))
	f.expect(map[string]string{"s.a": "unchanged", "s.A": "skipped: .*only in case"}, f.table("s.a"), tableAt("s.A", b))
}

func TestNamespaceProperties(t *testing.T) {
	f := newFixture(t)
	f.expect(map[string]string{"n": "added: its location was left out"}, namespace("n", map[string]string{"owner": "ana", "location": t.TempDir()}))
	f.tarn.CreateTable("n.t")
	f.expect(map[string]string{"n": "updated"}, namespace("n", map[string]string{"owner": "bo"}))
	f.tarn.Do(http.MethodPost, "/namespaces/n/properties", stack.Object{"updates": stack.Object{"owner": "cy"}}).OK()
	f.expect(map[string]string{"n": "unchanged"}, namespace("n", map[string]string{"owner": "bo"}))
	f.expect(map[string]string{"n": "skipped: its properties were set in Tarn"}, namespace("n", map[string]string{"owner": "di"}))
}

func TestBadImportsAreRefused(t *testing.T) {
	server := stack.New(t)
	server.Tag("v1", "main")
	post := func(body string) stack.Reply { return server.Do(http.MethodPost, "/api/v1/import", body) }
	post(`{"source":"x"}`).Fails(http.StatusBadRequest, "invalid", `"branch" is missing`)
	post(`{"source":"x","branch":"v1"}`).Fails(http.StatusBadRequest, "invalid", "v1")
	post(`{"source":"x","branch":"main","entries":[{"kind":"table"}]}`).Fails(http.StatusBadRequest, "invalid", "entry 0")
	post(`{"source":"x","branch":"main","entries":[{}`+strings.Repeat(",{}", 250_000)+`]}`).Fails(http.StatusRequestEntityTooLarge, "too_large", "250000")
}

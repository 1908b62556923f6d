package merge_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// emptyCells makes a table with no rows on a server's main.
func emptyCells(t *testing.T, server *stack.Server, name string, properties ...string) cells {
	c := cells{server.Rows("main", "db."+name), t, server, "main", "db." + name}
	c.Create("id long, part string, a string, b string", properties...)
	return c
}

func serverWithNamespace(t *testing.T) *stack.Server {
	server := stack.New(t)
	server.REST("main").CreateNamespace("db")
	return server
}

// dataFiles returns the paths of all data and delete files in the table's folder, whichever branch has them.
func (c cells) dataFiles() []string {
	folder := stack.LocalPath(c.Folder())
	return slices.DeleteFunc(c.server.Files(), func(path string) bool {
		return !strings.HasPrefix(path, folder) || !strings.HasSuffix(path, ".parquet") && !strings.HasSuffix(path, ".puffin")
	})
}

// writtenBy returns those that a change adds.
func (c cells) writtenBy(change func()) []string {
	before := c.dataFiles()
	change()
	return slices.DeleteFunc(c.dataFiles(), func(path string) bool { return slices.Contains(before, path) })
}

func (c cells) diff(to cells) (client.ComparedRows, error) {
	return c.server.API.DiffRows(c.t.Context(), client.RowDiffQuery{From: c.branch, To: to.branch, Table: c.table})
}

// damages make a file missing, truncated, and garbage behind a sound footer.
var damages = []func(path string, content []byte) error{
	func(path string, _ []byte) error { return os.Remove(path) },
	func(path string, content []byte) error { return os.WriteFile(path, content[:20], 0o644) },
	func(path string, content []byte) error {
		return os.WriteFile(path, slices.Concat(content[:4], bytes.Repeat([]byte{0xff}, 30), content[34:]), 0o644)
	},
}

func TestADamagedFileIsNamedAndNothingChanges(t *testing.T) {
	server := serverWithNamespace(t)
	for kind, c := range []struct {
		name, version string
		write         func(dev cells)
	}{
		{"data", "2", func(dev cells) { dev.insert("5 p a b") }},
		{"deletes", "2", func(dev cells) { dev.Delete(1) }},
		{"vector", "3", func(dev cells) { dev.Delete(1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := &stack.Server{Client: stack.Connect(t, server.URL), Config: server.Config}
			base := emptyCells(t, server, c.name, "format-version", c.version, "write.delete.mode", mergeOnRead, "tarn.merge.key", "id")
			base.insert("1 p a b", "2 p a b")
			main, dev := base.fork("target"+c.name), base.fork("source"+c.name)
			written := dev.writtenBy(func() { c.write(dev) })
			require.Len(t, written, 1)
			main.Delete(1)
			main.insert("5 p a b")
			path, files := written[0], server.Files()
			content, err := os.ReadFile(path)
			require.NoError(t, err)

			for i, damage := range damages {
				require.NoError(t, damage(path, content))
				main.conflicts(dev, asItIs, path)
				if i == kind { // a diff reads as a merge does, and each failure costs a child process
					_, err := main.diff(dev)
					require.ErrorContains(t, err, path)
				}
				require.NoError(t, os.WriteFile(path, content, 0o644))
			}

			require.Equal(t, files, server.Files())
			main.merges(dev, asItIs, "2 p a b", "5 p a b")
		})
	}
}

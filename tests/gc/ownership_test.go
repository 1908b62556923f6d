package gc

import (
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) adopt(name string) {
	l.Do(http.MethodPost, "/api/v1/table/adopt", stack.Object{"table": name}).OK()
}

// foreign registers sales.theirs, which another catalog has too.
func (l *lake) foreign() *stack.Rows {
	other := stack.Start(l.t, stack.Config{Files: l.Config.Files})
	other.REST("main").CreateNamespace("sales")
	theirs := other.Rows("main", "sales.theirs").Create(columns).Append(`{"id":1}`).Delete(1).Append(`{"id":2}`)
	l.register("theirs", theirs.Load().MetadataLocation()).OK()
	return theirs
}

func TestARegisteredTableIsCollectedOnlyOnceAdopted(t *testing.T) {
	l := start(t)
	folder := stack.LocalPath(l.foreign().Folder())
	l.plant(folder + "/data/in-flight.parquet")
	before := l.filesWith(folder)
	l.age()
	require.Equal(t, before, l.filesWith(folder))

	l.adopt("sales.theirs")
	l.age()
	require.Len(t, l.filesWith(folder+"/data/"), 1)
	l.Rows("main", "sales.theirs").Has(2)
	l.REST("main").Drop("sales.theirs")
	l.age()
	require.Empty(t, l.filesWith(folder))
}

func TestAnUndoneAdoptionGivesTheFilesBack(t *testing.T) {
	reset := func(to string) func(*lake) error {
		return func(l *lake) error {
			_, err := l.API.Reset(l.t.Context(), client.ResetRequest{Branch: "main", To: to})
			return err
		}
	}
	revert := func(l *lake) error {
		_, err := l.API.Revert(l.t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
		return err
	}
	for name, undo := range map[string]func(*lake) error{
		"revert": revert, "reset": reset("main~1"), "reset past the registration": reset("main~2"),
		"revert and drop": func(l *lake) error { defer l.REST("main").Drop("sales.theirs"); return revert(l) },
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			theirs := l.foreign()
			l.adopt("sales.theirs")
			require.NoError(t, undo(l))
			theirs.Append(`{"id":3}`)
			l.age()
			theirs.Has(2, 3)
		})
	}
}

func TestAdoptionTakesBackWhatABranchUnregistered(t *testing.T) {
	l := start(t)
	l.main.Delete(1).Append(`{"id":2}`)
	l.fork("dev")
	l.REST("dev").Do(http.MethodPost, stack.TablePath(orders)+"/unregister", nil).OK()
	l.delete(client.Branch, "dev")
	l.age()
	require.Contains(t, l.collect().Notes[0], "tarn table adopt")
	require.Len(t, l.filesWith(".parquet"), 2)
	l.adopt(orders)
	l.age()
	require.Len(t, l.filesWith(".parquet"), 1)
}

func TestAFolderThatOnlyLooksLikeATablesOwnIsNotSwept(t *testing.T) {
	l := start(t)
	var foreign []string
	occupied := func(name string) string {
		folder := l.Config.Files.Warehouse + "/" + name + "-" + strings.Repeat("0f", 16)
		foreign = append(foreign, l.plant(folder+"/data/raw.csv"))
		return folder
	}
	l.createAt("created", occupied("created"), false)
	l.createAt("staged", occupied("staged"), true)
	l.REST("main").Update(orders, stack.Object{"action": "set-location", "location": occupied("moved")}).OK()

	own, replica := l.REST("main").CreateTable("sales.t"), occupied("replica")
	data, err := os.ReadFile(stack.LocalPath(own.MetadataLocation))
	require.NoError(t, err)
	copied := replica + "/metadata/" + path.Base(own.MetadataLocation)
	require.NoError(t, stack.WriteFile(copied, []byte(strings.ReplaceAll(string(data), own.Folder(), replica))))
	l.REST("main").Do(http.MethodPost, stack.NamespacePath("sales")+"/register", stack.Object{"name": "t", "overwrite": true, "metadata-location": copied}).OK()

	l.REST("main").Rename("sales.created", "sales.renamed")
	l.age()
	for _, path := range foreign {
		require.FileExists(t, path)
	}
}

package hive

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestSparksMigrationLeavesAnIsolatedTableAsItWas(t *testing.T) {
	l := start(t)
	l.main.create("t")
	l.main.insert("t", "", "a")
	directory, backup := l.main.folder("t", ""), l.main.table("t")
	backup.Name = "t_BACKUP_"
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", backup), "Trino's migrate")

	// Under another name for the backup, Spark gets as far as writing manifests, and leaves them.
	l.main.rename("t", "old")
	manifest := directory + "/metadata/stage-3-task-5-manifest-" + uuid.NewString() + ".avro"
	require.NoError(t, stack.WriteFile(manifest, []byte("Obj")))
	l.main.rename("old", "t")

	l.main.sees("t", "a")
	require.NoDirExists(t, stack.LocalPath(directory)+"/metadata")
}

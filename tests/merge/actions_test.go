package merge_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// outcome is a result, or the reason of the table's conflict.
type outcome struct {
	client.Result
	conflict, hint string
}

func (b *branch) files(t *table.Table) (paths []string) {
	err := filepath.WalkDir(filepath.Dir(stack.LocalPath(t.Location())), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	require.NoError(b.tb, err)
	return paths
}

// attempt runs a request on the branch, and checks what must hold of every outcome.
func (b *branch) attempt(request func() (client.Result, error)) outcome {
	b.tb.Helper()
	head, before := b.head(), b.load()
	files := b.files(before)
	result, err := request()
	if refusal, ok := errors.AsType[*client.Error](err); ok && client.IsConflict(err) {
		require.Equal(b.tb, head, b.head(), "a conflict moved the branch")
		require.Equal(b.tb, files, b.files(before), "a conflict wrote files")
		require.Len(b.tb, refusal.Conflicts, 1)
		require.Equal(b.tb, b.tableName(), refusal.Conflicts[0].Name)
		require.NotEmpty(b.tb, refusal.Conflicts[0].Hint)
		return outcome{conflict: refusal.Conflicts[0].Reason, hint: refusal.Conflicts[0].Hint}
	}
	require.NoError(b.tb, err)
	exists, err := b.tables.CheckTableExists(b.tb.Context(), b.table)
	require.NoError(b.tb, err)
	if exists {
		b.checkSuccessor(before, b.load(), strings.Contains(strings.Join(result.Notes, ""), "start afresh"))
	}
	return outcome{Result: result}
}

func (b *branch) checkSuccessor(before, after *table.Table, afresh bool) {
	b.tb.Helper()
	x, y := before.Metadata(), after.Metadata()
	require.LessOrEqual(b.tb, x.LastColumnID(), y.LastColumnID())
	require.LessOrEqual(b.tb, *x.LastPartitionSpecID(), *y.LastPartitionSpecID())
	require.LessOrEqual(b.tb, x.LastSequenceNumber(), y.LastSequenceNumber())
	require.LessOrEqual(b.tb, x.NextRowID(), y.NextRowID())
	if old := before.CurrentSnapshot(); old != nil && !afresh {
		require.Contains(b.tb, b.server.REST(b.name).Load(b.tableName()).Lineage(), old.SnapshotID, "the target's snapshot is no longer an ancestor")
	}
	if current := after.CurrentSnapshot(); current != nil && current.Summary.Properties["total-records"] != "" {
		tasks, err := after.Scan().PlanFiles(b.tb.Context())
		require.NoError(b.tb, err)
		var rows int64
		for _, task := range tasks {
			rows += task.File.Count()
		}
		require.Equal(b.tb, strconv.FormatInt(rows, 10), current.Summary.Properties["total-records"])
	}
}

func (b *branch) mergeWith(source *branch, edit func(*client.MergeRequest)) outcome {
	b.tb.Helper()
	request := client.MergeRequest{Source: source.name, Target: b.name}
	edit(&request)
	return b.attempt(func() (client.Result, error) { return b.server.API.Merge(b.tb.Context(), request) })
}

func (b *branch) merge(source *branch) outcome {
	b.tb.Helper()
	return b.mergeWith(source, func(*client.MergeRequest) {})
}

func (b *branch) squash(source *branch) outcome {
	b.tb.Helper()
	return b.mergeWith(source, func(r *client.MergeRequest) { r.Squash = true })
}

func (b *branch) take(source *branch, side client.Side) outcome {
	b.tb.Helper()
	return b.mergeWith(source, func(r *client.MergeRequest) { r.Take = map[string]client.Side{b.tableName(): side} })
}

func (b *branch) revert(commit string) outcome {
	b.tb.Helper()
	return b.attempt(func() (client.Result, error) {
		return b.server.API.Revert(b.tb.Context(), client.RevertRequest{Commit: commit, Branch: b.name})
	})
}

func (b *branch) pick(commit string) outcome {
	b.tb.Helper()
	return b.attempt(func() (client.Result, error) {
		return b.server.API.CherryPick(b.tb.Context(), client.CherryPickRequest{Commit: commit, Branch: b.name})
	})
}

func (b *branch) restore(from string) outcome {
	b.tb.Helper()
	return b.attempt(func() (client.Result, error) {
		return b.server.API.Restore(b.tb.Context(), client.RestoreRequest{Name: b.tableName(), From: from, Branch: b.name})
	})
}

// gives requires that an outcome is no conflict and leaves these rows. It returns the branch's head.
func (b *branch) gives(o outcome, ids ...int) string {
	b.tb.Helper()
	require.Empty(b.tb, o.conflict)
	b.has(ids...)
	return b.head()
}

func (b *branch) refuses(o outcome, reason string) {
	b.tb.Helper()
	require.Contains(b.tb, o.conflict, reason)
}

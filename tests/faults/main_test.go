//go:build faults

// Package faults breaks real servers, their database and their object store under load, and checks what
// clients saw. It needs MinIO and PgBouncer on PATH: run it with tests/run faults.
package faults

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// patience ends a wait that hangs. Nothing that works comes near it.
const patience = 2 * time.Minute

var (
	seed     = flag.Uint64("seed", 1, "chooses the order, victims and timing of faults, and what clients do")
	duration = flag.Duration("duration", 0, "start further rounds of all faults for this long")
)

func TestMain(m *testing.M) { os.Exit(stack.WithProgram{M: m}.Run()) }

// environment keeps a program from the developer's own data and accounts, and from metadata services.
func environment(more ...string) []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"TARN_", "AWS_", "MINIO_", "PG"}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return slices.Concat(kept, more, []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_REGION=" + region, "AWS_ACCESS_KEY_ID=" + account, "AWS_SECRET_ACCESS_KEY=" + secret,
	})
}

// await polls on the test's own goroutine, so that the condition may fail the test.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program is the path of the tarn that tests start: $TARN_BIN, or what WithProgram builds.
var Program = os.Getenv("TARN_BIN")

// WithProgram is a package's tests, which need Program.
type WithProgram struct{ *testing.M }

// Run returns the tests' exit code.
func (w WithProgram) Run() int {
	if Program != "" {
		return w.M.Run()
	}
	dir, err := os.MkdirTemp("", "tarn-bin-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	Program = filepath.Join(dir, "tarn")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", Program, "../../cmd/tarn")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build tarn: %v\n%s", err, output)
		return 1
	}
	return w.M.Run()
}

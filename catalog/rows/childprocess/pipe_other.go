//go:build !linux

package childprocess

import "os"

// widen does nothing, as only Linux lets a pipe grow.
func widen(*os.File) {}

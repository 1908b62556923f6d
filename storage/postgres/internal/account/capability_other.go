//go:build !linux

package account

import (
	"errors"
	"os/exec"
)

func startWithFileAccess(*exec.Cmd) error { return errors.ErrUnsupported }

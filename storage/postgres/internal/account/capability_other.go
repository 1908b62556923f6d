//go:build !linux

package account

import (
	"errors"
	"os/exec"
)

func startKeeping(*exec.Cmd, uintptr) error { return errors.ErrUnsupported }

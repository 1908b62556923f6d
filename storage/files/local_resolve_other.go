//go:build !linux

package files

func isLinkFree(string) bool { return false }

// Package build says which Tarn this program is. It imports nothing else of Tarn's.
package build

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// release is set by cmd/release, through the linker.
var release string

// Info describes the program. Commit is empty unless it was built in a checkout.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Describe returns this program's Info.
func Describe() Info {
	info := Info{Version: release, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if built, ok := debug.ReadBuildInfo(); ok {
		info.Version = cmp.Or(release, built.Main.Version)
		for _, setting := range built.Settings {
			if setting.Key == "vcs.revision" {
				info.Commit = setting.Value
			}
		}
	}
	info.Version = cmp.Or(info.Version, "(devel)")
	return info
}

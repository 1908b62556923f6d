package workdir

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

// AnyInUse reports whether any isolated table has a working directory.
func (m *Manager) AnyInUse(ctx context.Context) (bool, error) { return m.DB.HasDirectoriesInUse(ctx) }

// FirstInUse returns the first of some folders that is, or lies in, the working directory of an isolated table on any
// revision. It returns "" if none does.
func (m *Manager) FirstInUse(ctx context.Context, folders []string) (string, error) {
	const depth = 3 // the place, the database and the table
	var own []string
	for _, folder := range folders {
		below, _ := files.Relative(m.places(), folder)
		if parts := strings.Split(below, "/"); len(parts) >= depth {
			own = append(own, m.places()+"/"+strings.Join(parts[:depth], "/"))
		}
	}
	// Only main's directories can be elsewhere.
	paths, err := m.DB.DirectoriesInUse(ctx, own, versioning.DefaultBranch, m.places()+"/")
	if err != nil {
		return "", err
	}
	for _, folder := range folders {
		if slices.ContainsFunc(paths, func(path string) bool { return files.Contains(path, folder) }) {
			return folder, nil
		}
	}
	return "", nil
}

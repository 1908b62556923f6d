package workdir

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/internal/delta"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
)

const readOnlySuffix = "-read-only.json"

// listReadOnly adds to the files of a tag or commit one more Delta commit, which makes engines refuse to
// write there. They tell the metastore of no write, so nothing else could.
func (u *deltaUpdate) listReadOnly(ctx context.Context) error {
	newest := u.goal.Newest(delta.Commit)
	if newest == delta.NoVersion {
		return nil
	}
	name := delta.CommitName(newest + 1)
	if known := u.found.known[name]; strings.HasSuffix(known.Stored, readOnlySuffix) {
		u.listed[name] = hivetable.File{Name: name, Stored: known.Stored, Size: known.Size}
		return nil
	}
	state, err := delta.Read(ctx, u.files, u.goal)
	if err != nil {
		return err
	}
	text := delta.ReadOnly(state, time.Now())
	stored := strings.ToLower(rand.Text()) + readOnlySuffix
	u.listed[name] = hivetable.File{Name: name, Stored: stored, Size: int64(len(text))}
	return u.files.Write(ctx, u.table.Store+"/"+stored, text)
}

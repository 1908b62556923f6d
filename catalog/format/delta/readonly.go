package delta

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

const readOnlySuffix = "-read-only.json"

// listReadOnly adds to the files of a tag or commit one more Delta commit, which makes engines refuse to
// write there. They tell the metastore of no write, so nothing else could.
func (u *update) listReadOnly(ctx context.Context) error {
	newest := u.goal.Newest(deltalog.Commit)
	if newest == deltalog.NoVersion {
		return nil
	}
	name := deltalog.CommitName(newest + 1)
	if known := u.found.Known[name]; strings.HasSuffix(known.Stored, readOnlySuffix) {
		u.listed[name] = hivetable.File{Name: name, Stored: known.Stored, Size: known.Size}
		return nil
	}
	state, err := deltalog.Read(ctx, u.Files, u.goal)
	if err != nil {
		return err
	}
	text := deltalog.ReadOnly(state, time.Now())
	stored := strings.ToLower(rand.Text()) + readOnlySuffix
	u.listed[name] = hivetable.File{Name: name, Stored: stored, Size: int64(len(text))}
	return u.Files.Write(ctx, u.Table.Store+"/"+stored, text)
}

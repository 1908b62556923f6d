package gc

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// deletedFilesStay is how long after a file's deletion a commit that names it is noticed.
const deletedFilesStay = 30 * 24 * time.Hour

// reportLateWrites finds the writes that took longer than the grace period. An engine tells a catalog nothing of its
// files until it commits, so they were deleted as those of a failed write.
func (r *run) reportLateWrites(ctx context.Context) error {
	keyOf := func(file postgres.DeletedFile) []byte { return file.Key }
	return paged(ctx, []byte{}, r.db.DeletedFiles, keyOf, func(page []postgres.DeletedFile) error {
		var old [][]byte
		for _, file := range page {
			isLost, err := r.isLost(ctx, string(file.Path))
			switch {
			case err != nil:
				return err
			case isLost:
				r.noteDamage("A write to %s outlasted the grace period: it has committed %s, which was deleted on %s. "+
					"Revert that commit, and write its rows again.",
					file.Name, file.Path, file.At.UTC().Format(time.DateOnly))
			case r.now.Sub(file.At) > deletedFilesStay:
				old = append(old, file.Key)
			}
		}
		if r.isDry || len(old) == 0 {
			return nil
		}
		return r.db.ForgetDeleted(ctx, old)
	})
}

// isLost reports whether a deleted file is named by a retained version, and has not been written again.
func (r *run) isLost(ctx context.Context, location string) (bool, error) {
	isInReach := r.files.Check(location) == nil
	if !r.live.Has(location) || !isInReach {
		return false, nil
	}
	exists, err := r.files.Exists(ctx, location)
	return !exists, err
}

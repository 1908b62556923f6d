package gc

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A catalog that keeps no marker shows in the metadata files that it leaves. A failed commit leaves a file that follows
// a version of this database's. One that follows a version which this database never had was committed elsewhere.
//
// Only Tarn itself builds on a version before that has landed: in a batch, a merge, or after a Thrift client's file.
// It signs those files, and the ones from before it did so are older than the claim's AloneSince.

// suspectsPerFolder bounds the reads. The oldest count, since a log forgets the version at which a chain began.
const suspectsPerFolder = 100

// suspect is a metadata file that no version names, and that Tarn has not signed.
type suspect struct {
	location, table string
	modified        time.Time
	upkeep          format.Upkeep
}

// upkeepOfSuspect is nil unless an orphan is a suspect.
func (r *run) upkeepOfSuspect(folder postgres.Folder, name string, modified time.Time) format.Upkeep {
	for _, upkeep := range r.upkeeps {
		if upkeep.IsMetadataFile(name) && modified.After(r.claim.AloneSince) && !r.hasOwnMark(folder, name) {
			return upkeep
		}
	}
	return nil
}

func (s *scan) addSuspect(found candidate) {
	location := string(found.Path)
	folder := path.Dir(location)
	s.suspects[folder] = append(s.suspects[folder], suspect{location, found.Name, found.modified, found.suspectOf})
}

// checkForeignCommits stops a run whose scan has found another catalog's commits.
func (r *run) checkForeignCommits(ctx context.Context) error {
	if len(r.suspects) == 0 || r.report.Options.TakeOver {
		return nil
	}
	// The scan has also seen what was committed here while it ran.
	added, err := r.newCommits(ctx)
	if err != nil {
		return err
	}
	if err := r.mark(ctx, nil, added); err != nil {
		return err
	}
	for _, suspects := range r.suspects {
		suspects = slices.DeleteFunc(suspects, func(s suspect) bool { return r.isKept(s.location) })
		slices.SortFunc(suspects, func(a, b suspect) int { return a.modified.Compare(b.modified) })
		for _, s := range suspects[:min(len(suspects), suspectsPerFolder)] {
			if err := r.checkSuspect(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) checkSuspect(ctx context.Context, s suspect) error {
	log, err := s.upkeep.MetadataLog(ctx, s.location)
	if err != nil && (format.Fault{Location: s.location, Err: err}).IsOutage(ctx, r.files) {
		return err
	}
	isKnown := func(location string) bool { return r.live.Has(location) || r.named.Has(location) }
	// Without a known version it is another table's, or from before the table came here.
	if !slices.ContainsFunc(log, isKnown) || isKnown(log[len(log)-1]) {
		return nil
	}
	// An erasure that was cut short leaves the versions that it has replaced.
	unknown := append(slices.DeleteFunc(log, isKnown), s.location)
	if isReplaced, err := r.db.IsAnyReplaced(ctx, keyedFiles(unknown).Keys); isReplaced || err != nil {
		return err
	}
	return catalog.Errorf(catalog.Conflict,
		"another database, such as this one's original, has committed to %s (see %s, written on %s): %w",
		s.table, s.location, s.modified.UTC().Format(time.DateOnly), errSharedWarehouse)
}

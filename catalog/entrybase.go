package catalog

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/versioning"
)

// weightedVersion is an entry, or nil, as a commit has it.
type weightedVersion struct {
	reader *Reader
	entry  *Entry
	weight int
}

// SoleBase returns a commit with the one version that an entry's bases amount to, or nil if they disagree. A base has
// no say if it has the entry as it was when it parted from the others.
func (y *Ancestry) SoleBase(ctx context.Context, identity string, bases []*versioning.Commit) (*Reader, error) {
	versions, err := y.weightedVersions(ctx, identity, bases)
	if len(versions) == 0 {
		return nil, err
	}
	disagrees := func(v weightedVersion) bool {
		return hasCommit(bases, v.reader.Commit) && !v.entry.Equal(versions[0].entry)
	}
	if !slices.ContainsFunc(versions, disagrees) {
		return versions[0].reader, nil
	}
	var distinct []weightedVersion
	for _, version := range versions {
		i := slices.IndexFunc(distinct, func(v weightedVersion) bool { return v.entry.Equal(version.entry) })
		if i < 0 {
			distinct = append(distinct, version)
		} else {
			distinct[i].weight += version.weight
		}
	}
	distinct = slices.DeleteFunc(distinct, func(v weightedVersion) bool { return v.weight == 0 })
	if len(distinct) != 1 {
		return nil, nil
	}
	return distinct[0].reader, nil
}

// BaseEntries returns an entry as some bases have it, and as the commits do at which those parted. It returns none
// if they are too many.
func (y *Ancestry) BaseEntries(ctx context.Context, identity string, bases []*versioning.Commit) ([]*Entry, error) {
	versions, err := y.weightedVersions(ctx, identity, bases)
	var entries []*Entry
	for _, version := range versions {
		entries = append(entries, version.entry)
	}
	return entries, err
}

// weightedVersions reads an entry in the commits that Weigh returns.
func (y *Ancestry) weightedVersions(
	ctx context.Context, identity string, bases []*versioning.Commit,
) ([]weightedVersion, error) {
	sum, err := y.Weigh(ctx, identity, bases)
	if err != nil {
		return nil, err
	}
	var versions []weightedVersion
	for _, term := range sum {
		if err := y.catalog.CheckUnexpired(ctx, term.ID); err != nil {
			return nil, err
		}
		reader, err := y.catalog.ReadCommit(ctx, term.ID)
		if err != nil {
			return nil, err
		}
		entry, err := reader.ByIdentity(ctx, identity)
		if err != nil {
			return nil, err
		}
		versions = append(versions, weightedVersion{reader, entry, term.Weight})
	}
	return versions, nil
}

package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/tablemerge"
	"github.com/tarn-catalog/tarn/versioning"
)

// An engine deletes the files that one table's metadata no longer names, unaware that other refs and
// earlier commits still do. These guards take away its reasons to.

const (
	gcProperty           = "gc.enabled"
	deleteOldMetadataKey = "write.metadata.delete-after-commit.enabled"
)

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// guarded returns table, or a copy of it, with properties under which engines delete nothing. If
// allowGC, a user's own gc.enabled=true stands.
func guarded(table *metadata.Table, allowGC bool) *metadata.Table {
	gc := table.Properties[gcProperty]
	_, deletesOld := table.Properties[deleteOldMetadataKey]
	keepGC := gc == "false" || allowGC && isTrue(gc)
	if keepGC && !deletesOld {
		return table
	}
	table = table.Clone()
	if table.Properties == nil {
		table.Properties = map[string]string{}
	}
	if !keepGC {
		table.Properties[gcProperty] = "false"
	}
	delete(table.Properties, deleteOldMetadataKey)
	return table
}

// otherHolder describes something besides the entry on branch that has the entry's files, or returns
// "" if nothing has. branch is nil for a revision that is not a ref.
func (s *Service) otherHolder(ctx context.Context, branch *versioning.Ref, id string) (string, error) {
	if branch == nil || branch.Kind != versioning.Branch {
		return "history", nil
	}
	for ref, err := range s.catalog.Refs(catalog.AsServer(ctx), "", "") {
		if err != nil {
			return "", err
		}
		reader, err := s.catalog.ReadCommit(ctx, ref.Head)
		if err != nil {
			return "", err
		}
		ids, err := reader.IDsWithPrefix(ctx, Family(id))
		switch {
		case err != nil:
			return "", err
		case ref.Name != branch.Name && len(ids) > 0 && !catalog.CanSeeRef(ctx, ref.Name):
			return "another branch or tag", nil
		case ref.Name != branch.Name && len(ids) > 0:
			return fmt.Sprintf("%s %q", ref.Kind, ref.Name), nil
		case slices.ContainsFunc(ids, func(other string) bool { return other != id }):
			return "another table that was registered from the same metadata", nil
		}
	}
	return "", nil
}

// whyKeepFiles says why an engine's clean-up of a table could delete a file that is needed, or returns "".
func (s *Service) whyKeepFiles(ctx context.Context, branch *versioning.Ref, id string, table *metadata.Table) (string, error) {
	holder, err := s.otherHolder(ctx, branch, id)
	switch {
	case holder != "":
		return holder + " also holds this table", nil
	case tablemerge.RelistsFiles(table):
		// Java takes a file that an expired snapshot deleted to be gone for good.
		return "a revert, restore or merge has listed some of its files a second time", nil
	}
	return "", err
}

// allowsGC reports whether the table asks for its engines' clean-up, and may have it at this moment.
func (s *Service) allowsGC(ctx context.Context, branch *versioning.Ref, id string, table *metadata.Table) (bool, error) {
	if !isTrue(table.Properties[gcProperty]) {
		return false, nil
	}
	reason, err := s.whyKeepFiles(ctx, branch, id, table)
	return reason == "" && err == nil, err
}

// checkSnapshotRemoval refuses a commit that removes snapshots if its engine would then delete files that others need.
func (s *Service) checkSnapshotRemoval(ctx context.Context, w *catalog.Writer, entry *catalog.Entry, table *metadata.Table) error {
	reason, err := s.whyKeepFiles(ctx, w.Start().Ref, entry.ID, table)
	if reason == "" {
		return err
	}
	return catalog.Errorf(catalog.Invalid,
		"Cannot remove snapshots of %s: %s, and an engine deletes the files of the snapshots that it expires",
		entry.Name, reason)
}

package iceberg

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/versioning"
)

// getter is a Reader or a Writer.
type getter interface {
	Get(context.Context, catalog.Kind, catalog.Name) (*catalog.Entry, error)
}

// get returns a namespace, or an Iceberg table or view.
func get(ctx context.Context, in getter, kind catalog.Kind, name catalog.Name) (*catalog.Entry, error) {
	entry, err := in.Get(ctx, kind, name)
	if err != nil {
		return nil, err
	}
	return entry, metafile.RequireIceberg(entry)
}

// StableName returns the ref that a revision names, or else its commit, so that main~1 does not drift.
func (s *Service) StableName(ctx context.Context, caller catalog.Caller, rev versioning.Revision) (string, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, rev)
	if err != nil {
		return "", err
	}
	if reader.Ref != nil {
		return reader.Ref.Name, nil
	}
	return reader.Commit.ID.String(), nil
}

// Exists reports whether a name stands for a namespace or, without isNamespace, for an entry of any format.
func (s *Service) Exists(
	ctx context.Context, caller catalog.Caller, at catalog.Address, isNamespace bool,
) (bool, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return false, err
	}
	find := reader.Find
	if isNamespace {
		find = reader.FindNamespace
	}
	entry, err := find(ctx, at.Name)
	return entry != nil, err
}

// Get returns a namespace, or an Iceberg table or view.
func (s *Service) Get(
	ctx context.Context, caller catalog.Caller, kind catalog.Kind, at catalog.Address,
) (*catalog.Entry, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return nil, err
	}
	return get(ctx, reader, kind, at.Name)
}

// CreateNamespace creates a namespace, and any of its parents that are missing.
func (s *Service) CreateNamespace(
	ctx context.Context, caller catalog.Caller, at catalog.Address, properties map[string]string,
) error {
	if err := s.checkNamespaceLocation(properties); err != nil {
		return err
	}
	return s.config.Catalog.CreateNamespace(ctx, caller, at.Revision, at.Name, properties)
}

// UpdateNamespace sets and removes properties. It returns, in order, those to remove that were missing.
func (s *Service) UpdateNamespace(
	ctx context.Context, caller catalog.Caller, at catalog.Address, set map[string]string, remove []string,
) ([]string, error) {
	if err := s.checkNamespaceLocation(set); err != nil {
		return nil, err
	}
	return s.config.Catalog.UpdateNamespace(ctx, caller, at.Revision, at.Name, set, remove)
}

// Drop removes a namespace, a table or a view. It deletes no file: history and other branches need them.
func (s *Service) Drop(ctx context.Context, caller catalog.Caller, kind catalog.Kind, at catalog.Address) error {
	return s.config.Catalog.WriteOnce(ctx, caller, at.Revision, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := get(ctx, w, kind, at.Name)
		if err != nil {
			return err
		}
		return w.Drop(ctx, entry)
	})
}

// Rename gives a table or view another name, which may be in another namespace.
func (s *Service) Rename(
	ctx context.Context, caller catalog.Caller, kind catalog.Kind, from, to catalog.Address,
) error {
	if err := SameBranch(from, to); err != nil {
		return err
	}
	return s.config.Catalog.WriteOnce(ctx, caller, from.Revision, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := get(ctx, w, kind, from.Name)
		if err != nil {
			return err
		}
		taken, err := w.Find(ctx, to.Name)
		if err != nil {
			return err
		}
		if taken != nil && (taken.ID != entry.ID || to.Name.Last() == entry.Name.Last()) {
			return catalog.Errorf(catalog.AlreadyExists, "Cannot rename %s to %s. %s already exists",
				from.Name, to.Name, taken.Kind.Title())
		}
		w.Describe(fmt.Sprintf("Rename %s %s to %s", kind, entry.Name, to.Name), nil)
		entry.Name = to.Name
		return w.Put(ctx, *entry)
	})
}

package iceberg

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// Listing asks for up to Limit children of a namespace, of one kind. Limit must be positive.
type Listing struct {
	Revision versioning.Revision
	Scope    catalog.Scope
	Kind     catalog.Kind
	Limit    int
}

// Page is the last parts of some names, at a commit.
type Page struct {
	Names   []string
	Commit  versioning.CommitID
	HasMore bool
}

// List returns namespaces, or Iceberg tables or views.
func (s *Service) List(ctx context.Context, caller catalog.Caller, l Listing) (Page, error) {
	reader, err := s.config.Catalog.Read(ctx, caller, l.Revision)
	if err != nil {
		return Page{}, err
	}
	if l.Kind != catalog.Namespace {
		return takePage(reader, reader.List(ctx, l.Scope), l.Limit, func(listed *catalog.Listed) catalog.Name {
			if listed.Kind != l.Kind || listed.HasDefinition {
				return nil
			}
			return listed.Name
		})
	}
	if l.Scope.Namespace.IsState() {
		return Page{Commit: reader.Commit.ID}, nil
	}
	nameOf := func(e *catalog.Entry) catalog.Name { return e.Name }
	return takePage(reader, reader.Namespaces(ctx, l.Scope), l.Limit, nameOf)
}

// takePage skips the items for which keep returns no name.
func takePage[T any](
	reader *catalog.Reader, items iter.Seq2[T, error], limit int, keep func(T) catalog.Name,
) (Page, error) {
	page := Page{Commit: reader.Commit.ID}
	for item, err := range items {
		if err != nil {
			return Page{}, err
		}
		name := keep(item)
		if name == nil {
			continue
		}
		if len(page.Names) == limit {
			page.HasMore = true
			break
		}
		page.Names = append(page.Names, name.Last())
	}
	return page, nil
}

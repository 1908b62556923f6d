// Package history answers questions about a branch's past. It may import catalog and what is below.
package history

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// These bound the work of one call, however few commits match. Following a table reads each commit's tree too.
const (
	maxExamined         = 5000
	maxExaminedForTable = 500
)

// Service shows the commits of one catalog as each caller may see them.
type Service struct{ Catalog *catalog.Catalog }

// Commit returns the commit at a revision.
func (s Service) Commit(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision,
) (*versioning.Commit, error) {
	reader, err := s.Catalog.Locate(ctx, caller, rev)
	if err != nil {
		return nil, err
	}
	return s.Catalog.Redact(ctx, reader, reader.Commit)
}

// All yields a revision's commit and its first parents, newest first.
func (s Service) All(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision,
) iter.Seq2[*versioning.Commit, error] {
	return func(yield func(*versioning.Commit, error) bool) {
		start, err := s.Catalog.Read(ctx, caller, rev)
		if err != nil {
			yield(nil, err)
			return
		}
		for commit, err := range s.Catalog.Log(ctx, start.Commit) {
			if err == nil {
				commit, err = s.Catalog.Redact(ctx, start, commit)
			}
			if !yield(commit, err) || err != nil {
				return
			}
		}
	}
}

// Filter selects commits. Its zero fields select all.
type Filter struct {
	Table        catalog.Name
	Since, Until time.Time
	Author       string
	Meta         map[string]string
}

// Cursor is where a walk of the log goes on.
type Cursor struct {
	Commit versioning.CommitID
	// Following holds the ids of the entries that have had the filter's name. Following ids finds a
	// table under its earlier names. Picking up each id that has the name finds the tables that it
	// replaced, as when dbt builds a new one and swaps it in.
	Following []string
}

// LostRows returns the tables from which rows were erased at a commit that the caller has been shown.
func (s Service) LostRows(
	ctx context.Context, caller catalog.Caller, commit *versioning.Commit,
) ([]catalog.LostRows, error) {
	return s.Catalog.LostRowsOf(ctx, caller, commit)
}

// Log returns up to limit matching commits from a revision on, and the next cursor, if any.
// following is that of the cursor before.
func (s Service) Log(
	ctx context.Context, caller catalog.Caller, rev versioning.Revision, following []string, filter Filter, limit int,
) (found []*versioning.Commit, next *Cursor, err error) {
	examined, most := 0, maxExamined
	if filter.Table != nil {
		if err := filter.Table.ValidateTable(); err != nil {
			return nil, nil, err
		}
		most = maxExaminedForTable
	}
	start, err := s.Catalog.Locate(ctx, caller, rev)
	if err == nil && filter.Table != nil {
		err = start.CheckRead(catalog.Table, filter.Table)
	}
	if err != nil {
		return nil, nil, err
	}
	follower := follower{catalog: s.Catalog, name: filter.Table, ids: following}
	for commit, err := range s.Catalog.Log(ctx, start.Commit) {
		if err != nil {
			return nil, nil, err
		}
		if commit.Time.Before(filter.Since) {
			break // times only grow along first parents
		}
		examined++
		if len(found) == limit || examined > most {
			return found, &Cursor{Commit: commit.ID, Following: follower.ids}, nil
		}
		touched := true
		if filter.Table != nil {
			touched, err = follower.touchedBy(ctx, commit)
			if errors.Is(err, versioning.ErrExpired) {
				break // which tables it changed is no longer known
			}
			if err != nil {
				return nil, nil, err
			}
		}
		if !touched {
			continue
		}
		// It comes first, or a filter would tell what is hidden.
		seen, err := s.Catalog.Redact(ctx, start, commit)
		if err != nil {
			return nil, nil, err
		}
		if filter.matches(seen) {
			found = append(found, seen)
		}
	}
	return found, nil, nil
}

func (f Filter) matches(commit *versioning.Commit) bool {
	for key, value := range f.Meta {
		if actual, ok := commit.Meta[key]; !ok || actual != value {
			return false
		}
	}
	return (f.Author == "" || strings.EqualFold(f.Author, commit.Author)) &&
		(f.Until.IsZero() || !commit.Time.After(f.Until))
}

type follower struct {
	catalog *catalog.Catalog
	name    catalog.Name
	ids     []string
}

// touchedBy reports whether a commit changed a followed entry. Call it newest first.
func (f *follower) touchedBy(ctx context.Context, commit *versioning.Commit) (touched bool, err error) {
	if len(commit.Parents) == 0 {
		return false, nil
	}
	after, err := f.read(ctx, commit.ID)
	if err != nil {
		return false, err
	}
	before, err := f.read(ctx, commit.Parents[0])
	if err != nil {
		return false, err
	}
	var older []string
	for _, id := range f.ids {
		is, err := after.ByID(ctx, id)
		if err != nil {
			return false, err
		}
		was, err := before.ByID(ctx, id)
		if err != nil {
			return false, err
		}
		touched = touched || !is.Equal(was)
		if was != nil {
			older = append(older, id)
		}
	}
	f.ids = older
	return touched, nil
}

// read opens a commit, and follows the entry that has the name there.
func (f *follower) read(ctx context.Context, id versioning.CommitID) (*catalog.Reader, error) {
	reader, err := f.catalog.ReadCommit(ctx, id)
	if err != nil {
		return nil, err
	}
	named, err := reader.Find(ctx, f.name)
	if err == nil && named != nil && !slices.Contains(f.ids, named.ID) {
		f.ids = append(f.ids, named.ID)
	}
	return reader, err
}

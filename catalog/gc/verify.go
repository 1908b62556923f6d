package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxProblems   = 1000
	parallelStats = 16
)

// Problem is something that is missing or damaged. One of the store has no Table and no Location.
type Problem struct {
	// Revision is the first at which it was found.
	Revision, Table, Location, Message string
}

// Verdict is what Verify found.
type Verdict struct {
	Revisions, Objects int
	Files              int64
	// Problems has the first 1,000 of ProblemCount.
	Problems     []Problem
	ProblemCount int64
	Notes        []string
}

type verifier struct {
	*Service
	walker  reach.Walker
	checked reach.Keys
	mu      sync.Mutex
	Verdict
}

func (s *Service) newVerifier() *verifier {
	return &verifier{Service: s, walker: reach.Walker{Files: s.config.Iceberg.Files()}}
}

// Verify checks a revision's hashes, and that its files exist. Given none, it checks the files of every branch and
// tag, and the hashes of the whole store.
func (s *Service) Verify(ctx context.Context, caller catalog.Caller, rev *versioning.Revision) (Verdict, error) {
	if err := caller.RequireAdmin("verify the catalog"); err != nil {
		return Verdict{}, err
	}
	v, audit, history := s.newVerifier(), s.store.NewAudit(), reach.NewHistory(s.config.Catalog)
	refs, err := s.toVerify(ctx, caller, rev)
	if err != nil {
		return Verdict{}, err
	}
	for _, ref := range refs {
		err := audit.Commit(ctx, ref.Head, true)
		if err == nil {
			err = history.Visit(ctx, []versioning.CommitID{ref.Head}, func(ctx context.Context, version reach.Version) error { return v.version(ctx, version, ref.Name) })
		}
		if err := v.stored(ref.Name, err); err != nil {
			return Verdict{}, err
		}
	}
	if rev == nil {
		err = v.allCommits(ctx, audit)
	}
	slices.SortFunc(v.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Location, b.Location))
	})
	v.Revisions, v.Objects = len(refs), audit.Objects()
	return v.Verdict, err
}

func (s *Service) toVerify(ctx context.Context, caller catalog.Caller, rev *versioning.Revision) ([]versioning.Ref, error) {
	if rev == nil {
		return s.allRefs(ctx)
	}
	reader, err := s.config.Catalog.Read(ctx, caller, *rev)
	if err != nil {
		return nil, err
	}
	return []versioning.Ref{{Name: rev.String(), Head: reader.Commit.ID}}, nil
}

func (v *verifier) allCommits(ctx context.Context, audit *versioning.Audit) error {
	for commit, err := range v.store.Commits(ctx) {
		if err != nil {
			return err
		}
		err = audit.Commit(ctx, commit.ID, commit.At.IsZero())
		if err != nil && commit.At.IsZero() && errors.Is(v.store.CheckUnexpired(ctx, commit.ID), versioning.ErrExpired) {
			continue // a collection has come between
		} else if err := v.stored(commit.ID.Short(), err); err != nil {
			return err
		}
	}
	return nil
}

// stored makes a problem of damage in the store.
func (v *verifier) stored(revision string, err error) error {
	if !errors.Is(err, versioning.ErrCorrupt) {
		return err
	}
	v.add(Problem{Revision: revision, Message: err.Error()})
	return nil
}

func (v *verifier) add(problem Problem) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ProblemCount++; len(v.Problems) < maxProblems {
		v.Problems = append(v.Problems, problem)
	}
}

func (v *verifier) remark(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.Notes) < maxNotes && !slices.Contains(v.Notes, text) {
		v.Notes = append(v.Notes, text)
	}
}

func (v *verifier) version(ctx context.Context, version reach.Version, revision string) (err error) {
	entry := version.Entry
	judge := func(location string, err error) error {
		switch {
		case err == nil || catalog.KindOf(err) == catalog.Unavailable:
			return err
		case errors.Is(err, reach.ErrEncrypted):
			v.remark(entry.Name.String() + " is encrypted, so the server cannot look at its files.")
		case errors.Is(err, files.ErrNotFound):
			v.add(Problem{revision, entry.Name.String(), location, "it is missing"})
		default:
			v.add(Problem{revision, entry.Name.String(), location, err.Error()})
		}
		return nil
	}
	group, inner := parallel.New(ctx, parallelStats)
	visit := func(location string, role reach.Role) {
		if role == reach.Logged || !v.checked.Add(reach.KeyOf(location)) {
			return
		}
		v.mu.Lock()
		v.Files++
		v.mu.Unlock()
		if role == reach.Content {
			group.Go(func() error {
				_, err := v.files.Stat(inner, location)
				return judge(location, err)
			})
		}
	}
	if entry.Format == catalog.Hive {
		_, err = reach.Hive(ctx, version, func(location string) { visit(location, reach.Content) }, func(string) {})
	} else if err = v.checkUnerased(ctx, entry); errors.Is(err, catalog.ErrErased) {
		v.remark(entry.Name.String() + " is erased at " + revision + ".")
		return nil
	} else if err == nil {
		for _, fault := range v.iceberg(ctx, entry, visit) {
			err = cmp.Or(err, judge(fault.Location, fault.Err))
		}
	}
	return cmp.Or(group.Wait(), err)
}

func (v *verifier) iceberg(ctx context.Context, entry *catalog.Entry, visit func(string, reach.Role)) []reach.Fault {
	visit(entry.MetadataLocation, reach.Index)
	file, err := v.walker.Metadata(ctx, entry)
	if file == nil || file.Table == nil {
		return []reach.Fault{{Location: entry.MetadataLocation, Err: err}}
	}
	return v.walker.Table(ctx, file.Table, visit)
}

package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxProblems   = 1000
	parallelStats = 16
)

type verifier struct {
	*Service
	walker  walker
	checked fileset.Keys
	mu      sync.Mutex
	client.Verdict
}

func (s *Service) newVerifier() *verifier {
	clean := client.Verdict{Problems: []client.Problem{}, Notes: []string{}}
	return &verifier{Service: s, walker: walker{formats: s.config.Formats}, Verdict: clean}
}

// Verify checks a revision's hashes, and that its files exist. Given none, it checks the files of every branch and
// tag, and the hashes of the whole store.
func (s *Service) Verify(ctx context.Context, by catalog.Caller, rev *versioning.Revision) (client.Verdict, error) {
	if err := by.RequireAdmin("verify the catalog"); err != nil {
		return client.Verdict{}, err
	}
	v, audit, history := s.newVerifier(), s.store.NewAudit(), s.newHistory()
	refs, err := s.toVerify(ctx, by, rev)
	if err != nil {
		return client.Verdict{}, err
	}
	for _, ref := range refs {
		err := audit.Commit(ctx, ref.Head, true)
		if err == nil {
			err = history.visit(ctx, []versioning.CommitID{ref.Head}, func(ctx context.Context, w format.Walk) error {
				return v.version(ctx, w, ref.Name)
			})
		}
		if err := v.stored(ref.Name, err); err != nil {
			return client.Verdict{}, err
		}
	}
	if rev == nil {
		err = v.allCommits(ctx, audit)
	}
	slices.SortFunc(v.Problems, func(a, b client.Problem) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Location, b.Location))
	})
	v.Revisions, v.Objects = len(refs), audit.Objects()
	return v.Verdict, err
}

func (s *Service) toVerify(ctx context.Context, by catalog.Caller, rev *versioning.Revision) ([]versioning.Ref, error) {
	if rev == nil {
		return s.allRefs(ctx)
	}
	reader, err := s.config.Catalog.Read(ctx, by, *rev)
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
		isWhole := commit.At.IsZero()
		err = audit.Commit(ctx, commit.ID, isWhole)
		if err != nil && isWhole && errors.Is(v.store.CheckUnexpired(ctx, commit.ID), versioning.ErrExpired) {
			continue // a collection has come between
		}
		if err := v.stored(commit.ID.Short(), err); err != nil {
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
	v.add(client.Problem{Revision: revision, Message: err.Error()})
	return nil
}

func (v *verifier) add(problem client.Problem) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ProblemCount++
	if len(v.Problems) < maxProblems {
		v.Problems = append(v.Problems, problem)
	}
}

func (v *verifier) remark(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Notes = withNote(v.Notes, text)
}

func (v *verifier) version(ctx context.Context, version format.Walk, revision string) error {
	entry := version.Entry
	isErased, err := v.isErased(ctx, entry)
	if isErased {
		v.remark(entry.Name.String() + " is erased at " + revision + ".")
	}
	if isErased || err != nil {
		return err
	}
	add := func(location, message string) {
		v.add(client.Problem{Revision: revision, Table: entry.Name.String(), Location: location, Message: message})
	}
	judge := func(location string, err error) error {
		switch {
		case err == nil || catalog.KindOf(err) == catalog.Unavailable:
			return err
		case errors.Is(err, format.ErrEncrypted):
			v.remark(entry.Name.String() + " is encrypted, so the server cannot look at its files.")
		case errors.Is(err, files.ErrNotFound):
			add(location, "it is missing")
		default:
			add(location, err.Error())
		}
		return nil
	}
	group, inner := parallel.New(ctx, parallelStats)
	faults, err := v.walker.walk(ctx, version, func(location string, role format.Role) {
		isRead, isData := role == format.Root || role == format.Index, role == format.Content || role == format.Recorded
		if !isRead && !isData || !v.checked.Add(fileset.KeyOf(location)) {
			return
		}
		atomic.AddInt64(&v.Files, 1)
		if isData {
			group.Go(func() error {
				_, err := v.files.Stat(inner, location)
				return judge(location, err)
			})
		}
	})
	for _, fault := range faults {
		err = cmp.Or(err, judge(fault.Location, fault.Err))
	}
	return cmp.Or(group.Wait(), err)
}

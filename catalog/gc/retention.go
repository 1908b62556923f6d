package gc

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// DefaultKeep is how long a ref that no pattern matches keeps its history.
	DefaultKeep = 30 * day
	// DefaultGrace is how long a file has to be garbage before it is deleted.
	DefaultGrace = 3 * day
	// MaxSeconds bounds both, at 100 years.
	MaxSeconds = 100 * 365 * 24 * 3600

	day           = 24 * time.Hour
	everyRef      = "*"
	maxRetentions = 1000
)

// Retention says how long the refs that match a pattern keep their history. That of * is the default.
type Retention = postgres.Retention

func parseSeconds(what string, seconds int64) (time.Duration, error) {
	if seconds < 0 || seconds > MaxSeconds {
		return 0, catalog.Invalidf("invalid %s: it must be between 0 seconds and 100 years", what)
	}
	return time.Duration(seconds) * time.Second, nil
}

// Retentions returns the default, and then the others by pattern. Anyone may know them.
func (s *Service) Retentions(ctx context.Context) ([]Retention, error) {
	all, err := s.db.Retentions(ctx)
	if !slices.ContainsFunc(all, func(r Retention) bool { return r.Refs == everyRef }) {
		all = slices.Insert(all, 0, Retention{Refs: everyRef, Seconds: int64(DefaultKeep.Seconds())})
	}
	return all, err
}

func checkPattern(caller catalog.Caller, refs string) error {
	if err := caller.RequireAdmin("change the retention"); err != nil || catalog.IsRefPattern(refs) {
		return err
	}
	return catalog.Invalidf("invalid pattern of refs %.220q: it takes up to 200 letters, digits, ._-/ and *", refs)
}

// Retain sets the retention of a pattern, and returns all of them.
func (s *Service) Retain(ctx context.Context, caller catalog.Caller, r Retention) ([]Retention, error) {
	if err := checkPattern(caller, r.Refs); err != nil {
		return nil, err
	}
	keep, err := parseSeconds("retention", r.Seconds)
	if err != nil {
		return nil, err
	}
	r.Refs = strings.ToLower(r.Refs)
	all, err := s.db.Retentions(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) >= maxRetentions && !slices.ContainsFunc(all, func(old Retention) bool { return old.Refs == r.Refs }) {
		return nil, catalog.Errorf(catalog.TooLarge, "a catalog has at most %d patterns of retention", maxRetentions)
	}
	if err := s.db.PutRetention(ctx, r, audit.Event(caller, "set", "retention "+r.Refs, keep.String())); err != nil {
		return nil, err
	}
	return s.Retentions(ctx)
}

// Unretain removes the retention of a pattern, and returns the others.
func (s *Service) Unretain(ctx context.Context, caller catalog.Caller, refs string) ([]Retention, error) {
	if err := checkPattern(caller, refs); err != nil {
		return nil, err
	}
	refs = strings.ToLower(refs)
	err := s.db.DeleteRetention(ctx, refs, audit.Event(caller, "delete", "retention "+refs, ""))
	if errors.Is(err, postgres.ErrNotFound) {
		return nil, catalog.Errorf(catalog.NoSuchRule, "no retention is set for the pattern %q", refs)
	}
	if err != nil {
		return nil, err
	}
	return s.Retentions(ctx)
}

type policy []Retention

// of returns the longest retention whose pattern matches a ref, or else the default.
func (p policy) of(ref string) time.Duration {
	var fallback, longest int64 = 0, -1
	for _, r := range p {
		if r.Refs == everyRef {
			fallback = r.Seconds
		} else if catalog.MatchPattern(r.Refs, ref) {
			longest = max(longest, r.Seconds)
		}
	}
	if longest < 0 {
		longest = fallback
	}
	return time.Duration(longest) * time.Second
}

func (p policy) longest() (keep time.Duration) {
	for _, r := range p {
		keep = max(keep, time.Duration(r.Seconds)*time.Second)
	}
	return keep
}

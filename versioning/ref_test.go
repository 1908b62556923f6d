package versioning

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// clockedStore returns a store whose time is noon plus what was last set.
func clockedStore(t *testing.T) (*Store, func(time.Duration)) {
	var offset atomic.Int64
	s := openStore(t, pgtest.NewDatabase(t), Options{Now: func() time.Time { return noon.Add(time.Duration(offset.Load())) }})
	return s, func(d time.Duration) { offset.Store(int64(d)) }
}

func TestRevisions(t *testing.T) {
	s, setClock := clockedStore(t)
	first := head(t, s, "main")
	setClock(time.Hour)
	one := put(t, s, "main", "x", "1")
	createRef(t, s, Branch, "Feature/X", "main")
	setClock(2 * time.Hour)
	two := put(t, s, "main", "x", "2")
	createRef(t, s, Tag, two.ID.String()[:8], "main~2")
	setClock(3 * time.Hour)
	_, err := s.DeleteRef(ctx, Branch, "feature/x", "")
	require.NoError(t, err)

	for text, want := range map[string]*Commit{
		"MAIN": two, "main~0": two, "main~": one, "main~1~1": first, "main~~": first,
		one.ID.String(): one, strings.ToUpper(one.ID.Short()): one, two.ID.Short() + "~1": one,
		two.ID.String()[:8]:                first, // a ref's name wins
		"main@{2026-03-01T13:00:00Z}":      one,
		"main@{2026-03-01t12:59:59.9z}":    first,
		"main@{2026-03-01 15:30+02:00}":    one,
		"main@{2026-03-01 13:30:00 UTC}~1": first,
		"main@{2026-03-02}":                two,
		"main@{90 minutes ago}":            one,
		"feature/x@{30m}":                  one, // since deleted
	} {
		require.Equal(t, want.ID, head(t, s, text).ID, text)
	}
	for _, text := range []string{"nope", "feature/x", "abcdef0123456", "main~3", "main@{2026-03-01}", "feature/x@{0s}"} {
		_, err := s.Resolve(ctx, rev(t, text))
		require.ErrorIs(t, err, ErrUnknownRevision, text)
		require.ErrorContains(t, err, text)
	}
	for _, text := range []string{"", "a b", "main@{soon}", "main@{}", "main@1", "main~x", "~1", "main~99999999999999999999", "a\x00", strings.Repeat("a", 400)} {
		_, err := ParseRevision(text)
		require.ErrorIs(t, err, ErrInvalid, text)
	}
}

func TestOnlyABranchTakesWrites(t *testing.T) {
	s := newStore(t)
	commit := put(t, s, "main", "x", "1")
	createRef(t, s, Tag, "v1", "main")
	for _, text := range []string{"v1", "main~0", commit.ID.Short(), "main@{0s}"} {
		_, err := s.Transact(ctx, rev(t, text), increment("x"))
		require.ErrorIs(t, err, ErrReadOnly, text)
	}
	put(t, s, "main", "x", "2")
	require.Equal(t, map[string]string{"x": "1"}, contents(t, s, "v1"))
}

func TestRefNames(t *testing.T) {
	s := newStore(t)
	createRef(t, s, Branch, "Dev/x-1.2_b", "main")
	_, err := s.CreateRef(ctx, NewRef{Name: "dev/X-1.2_B", Kind: Tag})
	require.ErrorIs(t, err, ErrRefExists)
	require.EqualError(t, err, `branch "Dev/x-1.2_b" already exists`)
	for _, name := range []string{"", "a b", "a@b", "a~1", "-a", "a..b", "/a", "a/", "a//b", ".a", "a/.b", "a.", "é", strings.Repeat("a", 40), strings.Repeat("z", 201)} {
		_, err := s.CreateRef(ctx, NewRef{Name: name, Kind: Branch})
		require.ErrorIs(t, err, ErrInvalid, name)
	}
	_, err = s.CreateRef(ctx, NewRef{Name: "ok", Kind: Tag, Note: Note{Message: "a\x00b"}})
	require.ErrorIs(t, err, ErrInvalid)
	_, err = s.DeleteRef(ctx, Branch, "Main", "")
	require.ErrorIs(t, err, ErrInvalid)
	_, err = s.DeleteRef(ctx, Tag, "dev/x-1.2_b", "")
	require.ErrorContains(t, err, "is a branch, not a tag")
}

func TestExpiry(t *testing.T) {
	s, setClock := clockedStore(t)
	for name, ttl := range map[string]time.Duration{"short": time.Hour, "long": 48 * time.Hour} {
		_, err := s.CreateRef(ctx, NewRef{Name: name, Kind: Branch, TTL: ttl})
		require.NoError(t, err)
	}
	_, err := s.PutReceipt(ctx, Receipt{Key: "k", Data: []byte("x")})
	require.NoError(t, err)
	for _, step := range []struct {
		after   time.Duration
		deleted int
		receipt string
	}{{time.Minute, 0, "x"}, {ReceiptLifetime, 1, "x"}, {24 * time.Hour, 0, ""}} {
		setClock(step.after)
		deleted, err := s.DeleteExpired(ctx, func(context.Context, Ref) error { return nil })
		require.NoError(t, err)
		require.Len(t, deleted, step.deleted)
		receipt, err := s.Receipt(ctx, "k")
		require.NoError(t, err)
		require.Equal(t, step.receipt, string(receipt))
	}
	refs, err := s.Refs(ctx, Branch, "", 10)
	require.NoError(t, err)
	require.Equal(t, []string{"long", "main"}, []string{refs[0].Name, refs[1].Name})
}

func TestTimesKeepTheirOrderWhenTheClockGoesBack(t *testing.T) {
	s, setClock := clockedStore(t)
	setClock(time.Hour)
	one := put(t, s, "main", "x", "1")
	setClock(0)
	require.True(t, put(t, s, "main", "x", "2").Time.After(one.Time))
}

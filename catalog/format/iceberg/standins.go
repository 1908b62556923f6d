package iceberg

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Some clients, such as iceberg-rust, ignore the write paths and fill the location that was served as empty.
// From the first such commit on, each load of that table is served a folder that no other has had.

// usedMaxAge is how soon a server learns of such a commit on another.
const usedMaxAge = time.Second

// usedStandIns has the real locations of those tables.
type usedStandIns struct {
	reading sync.Mutex
	latest  atomic.Pointer[locationSet]
}

type locationSet struct {
	locations map[string]bool
	rows      int
	readAt    time.Time
}

func (f *usedStandIns) has(ctx context.Context, db WriteFolderStore, location string) (bool, error) {
	set, err := f.readSince(ctx, db, time.Now().Add(-usedMaxAge))
	if err != nil {
		return false, err
	}
	return set.locations[location], nil
}

func (f *usedStandIns) readSince(ctx context.Context, db WriteFolderStore, since time.Time) (*locationSet, error) {
	if set := f.latest.Load(); set != nil && set.readAt.After(since) {
		return set, nil
	}
	f.reading.Lock()
	defer f.reading.Unlock()
	var next locationSet
	if set := f.latest.Load(); set != nil {
		next = *set
	}
	if next.readAt.After(since) {
		return &next, nil
	}
	next.readAt = time.Now()
	rows, err := db.FilledLocations(ctx, next.rows)
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 {
		next.rows = len(rows)
		next.locations = make(map[string]bool, len(rows))
		for _, location := range rows {
			next.locations[location] = true
		}
	}
	f.latest.Store(&next)
	return &next, nil
}

// noteUsedStandIn comes before a commit of some snapshots lands.
func (s *Service) noteUsedStandIn(ctx context.Context, added []*metadata.Snapshot) error {
	for _, snapshot := range added {
		location, _, isInEmptyFolder := strings.Cut(snapshot.ManifestList, "/"+emptyFolder+"/")
		if !isInEmptyFolder {
			continue
		}
		isKnown, err := s.standIns.has(ctx, s.db, location)
		if isKnown || err != nil {
			return err
		}
		isWritten, err := s.files.Exists(ctx, snapshot.ManifestList)
		if !isWritten {
			return err
		}
		if err := s.db.PutFilledLocation(ctx, location); err != nil {
			return err
		}
		_, err = s.standIns.readSince(ctx, s.db, time.Now())
		return err
	}
	return nil
}

// newWriteFolder returns a name under writeFolders that has never been served.
func newWriteFolder() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return hex.EncodeToString(random[:])
}

// WriteFolderStore is what the package needs of the database.
type WriteFolderStore interface {
	WriteFolder(ctx context.Context, tableID, branch, fresh string) (string, error)
	RetireWriteFolder(ctx context.Context, tableID, branch string) error
	PutFilledLocation(ctx context.Context, location string) error
	FilledLocations(ctx context.Context, known int) ([]string, error)
}

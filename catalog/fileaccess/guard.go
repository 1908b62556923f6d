// Package fileaccess decides which files Tarn may read for a caller. Whoever writes a table writes its manifests,
// and those can name any file. So Tarn reads one only where the caller could read the table that owns it.
// It may import catalog and what is below.
package fileaccess

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Policy makes the guards of one catalog.
type Policy struct {
	Catalog *catalog.Catalog
	Storage *files.Store
	Owners  Owners
}

// Check is a guard's CheckRead or CheckCopy.
type Check func(ctx context.Context, location string) error

// Guard serves one caller's work on one table, which that caller may read. It is safe for concurrent use.
// On a server without authentication it allows everything.
type Guard struct {
	policy Policy
	caller catalog.Caller
	at     *catalog.Reader
	table  catalog.Name

	mu     sync.Mutex
	own    ownFiles
	owners ownerSearch
	// Once a file is not the table's own, either seen is at as the caller may read it, or the server isOpen to all.
	seen   *catalog.Reader
	isOpen bool
	// others holds the other tables whose files have been allowed, by their key.
	others map[string]catalog.Name
}

// Guard returns the guard for a table. It looks for the owners of other files among the tables at a revision.
func (p Policy) Guard(caller catalog.Caller, at *catalog.Reader, table catalog.Name) *Guard {
	return &Guard{
		policy: p, caller: caller, at: at, table: table, others: map[string]catalog.Name{},
		own:    ownFiles{folders: map[string]bool{}, flatFolders: map[string]bool{}},
		owners: ownerSearch{Owners: p.Owners, at: []*catalog.Reader{at.Whole()}},
	}
}

// Include counts the folders of a version as the table's own.
func (g *Guard) Include(version Version) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.own.add(version)
}

// IsOpen reports whether the server has no authentication, so that nothing needs a check.
func (g *Guard) IsOpen(ctx context.Context) (bool, error) {
	hasAuthentication, err := g.policy.Catalog.HasAuthentication(ctx)
	return !hasAuthentication, err
}

// AlsoLookIn adds a revision whose tables may own files, such as the source of a merge. Call it before any check.
func (g *Guard) AlsoLookIn(at *catalog.Reader) { g.owners.at = append(g.owners.at, at.Whole()) }

// ForReading returns the storage for work whose result only the caller sees.
func (g *Guard) ForReading() *files.Store { return g.policy.Storage.Guarded(g.CheckRead) }

// ForCopying returns the storage for work whose result all readers of the table see.
func (g *Guard) ForCopying() *files.Store { return g.policy.Storage.Guarded(g.CheckCopy) }

// CheckRead refuses a file of a table that the caller may not read. One that no table owns could be a dropped
// table's, or another branch's, and takes the right to read everything.
func (g *Guard) CheckRead(ctx context.Context, location string) error {
	_, err := g.readableOwner(ctx, location)
	return err
}

// CheckCopy also refuses a file of a table that not all readers of this one may read.
func (g *Guard) CheckCopy(ctx context.Context, location string) error {
	owner, err := g.readableOwner(ctx, location)
	if err != nil || owner.IsUnknownTable() {
		return err
	}
	return g.checkSameReaders(owner, location)
}

// CheckRewrite is CheckCopy for rows that become the table's own. It also refuses a file that no table owns.
func (g *Guard) CheckRewrite(ctx context.Context, location string) error {
	owner, err := g.readableOwner(ctx, location)
	if err != nil {
		return err
	}
	return g.checkSameReaders(owner, location)
}

// OtherTables returns those whose files have been allowed so far. A result that is kept may tell of their rows.
func (g *Guard) OtherTables() (names []catalog.Name) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(g.others)) {
		names = append(names, g.others[key])
	}
	return names
}

func (g *Guard) checkSameReaders(owner catalog.Name, location string) error {
	if owner.Parent().Within(g.table.Parent()) {
		return nil
	}
	return g.refuse(location, "in its namespace, so Tarn does not pass it on to that table's readers")
}

func (g *Guard) readableOwner(ctx context.Context, location string) (catalog.Name, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isOpen || g.own.has(location) {
		return g.table, nil
	}
	owner, err := g.findOwner(ctx, location)
	if err != nil { // not the file's fault, so it must not pass for a damaged one
		return nil, catalog.Errorf(catalog.Unavailable, "%w: cannot find its owner: %w", files.ErrUnavailable, err)
	}
	if g.isOpen {
		return g.table, nil
	}
	mayRead := g.seen.CanRead(catalog.Table, owner)
	if owner.IsUnknownTable() {
		mayRead = g.caller.MayReadEverything()
	}
	if !mayRead {
		return nil, g.refuse(location, "that you may read")
	}
	g.others[owner.Key()] = owner
	return owner, nil
}

// findOwner also learns, the first time, what the caller may read. It finds none on a server that isOpen.
func (g *Guard) findOwner(ctx context.Context, location string) (catalog.Name, error) {
	if g.seen == nil {
		isOpen, err := g.IsOpen(ctx)
		if isOpen || err != nil {
			g.isOpen = err == nil
			return nil, err
		}
		g.seen, err = g.policy.Catalog.Restrict(ctx, g.caller, g.at)
		if err != nil {
			return nil, err
		}
	}
	return g.owners.of(ctx, location)
}

// refuse says the same whether or not the file exists, and whoever owns it.
func (g *Guard) refuse(location, which string) error {
	return catalog.Errorf(catalog.Forbidden,
		"%s is not a file of %s, nor of a table %s. Undo the commit that added it, or have an engine rewrite it "+
			"into the table's own folder", location, g.table, which)
}

package hive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Create creates a table or view.
func (s TableChanges) Create(ctx context.Context, caller catalog.Caller, at Address, table metastore.Table) error {
	return s.allowingRepeats(ctx, caller, at, &table, func(caller catalog.Caller) error {
		return s.create(ctx, caller, at, table)
	})
}

// Alter replaces the definition of a table or view, and may rename it.
func (s TableChanges) Alter(ctx context.Context, caller catalog.Caller, at Address, alteration Alteration) error {
	return s.allowingRepeats(ctx, caller, at, &alteration.Table, func(caller catalog.Caller) error {
		return s.alter(ctx, caller, at, alteration)
	})
}

// allowingRepeats runs a call that stores a table. If that points at Iceberg metadata, and repeats a call that landed,
// it is never refused: its client would delete files that history names.
func (s TableChanges) allowingRepeats(
	ctx context.Context, caller catalog.Caller, at Address, table *metastore.Table, call func(catalog.Caller) error,
) error {
	if table.Parameters[MetadataParameter] == "" || !strings.EqualFold(table.Name, at.Name) { // a rename writes no file
		return call(caller)
	}
	request, _ := json.Marshal([]any{at.Revision.String(), at.Database, at.Name, table}) // plain data cannot fail
	sum := sha256.Sum256(request)
	caller.BringsFiles = true
	caller.RequestDigest = fmt.Sprintf("%x", sum[:16])
	err := call(caller)
	return s.catalog.UnlessLanded(ctx, caller.RequestDigest, err)
}

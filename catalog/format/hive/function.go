package hive

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Get returns a function.
func (s Functions) Get(ctx context.Context, caller catalog.Caller, at Address) (metastore.Function, error) {
	t, err := s.open(ctx, caller, at)
	if err != nil {
		return metastore.Function{}, err
	}
	return t.function(ctx)
}

func (t *resolved) function(ctx context.Context) (function metastore.Function, err error) {
	entry, err := t.reader.Holder(ctx, catalog.Function, t.name)
	if err != nil {
		return function, err
	}
	if entry == nil { // Spark looks for these words
		return function, catalog.Errorf(catalog.NoSuchFunction, "Function %s.%s does not exist", t.Database, t.Name)
	}
	if err := json.Unmarshal(entry.Definition, &function); err != nil {
		return function, catalog.Errorf(catalog.Internal, "the function %s cannot be decoded: %w", entry.Name, err)
	}
	function.Name, function.Database, function.Catalog = t.Name, t.Database, t.Catalog
	return function, nil
}

// List returns those in a database that match a pattern, which is in at.Name.
func (s Functions) List(
	ctx context.Context, caller catalog.Caller, at Address,
) (functions []metastore.Function, err error) {
	err = s.each(ctx, caller, at, (*catalog.Reader).Functions, func(t *resolved, _ *catalog.Listed) error {
		function, err := t.function(ctx)
		functions = append(functions, function)
		return err
	})
	return functions, err
}

// Search is List for each database that matches the pattern in at.Database.
func (s Functions) Search(ctx context.Context, caller catalog.Caller, at Address) ([]metastore.Function, error) {
	return inDatabases(ctx, s.core, caller, at, func(at Address) ([]metastore.Function, error) {
		return s.List(ctx, caller, at)
	})
}

func functionEntry(id string, name catalog.Name, function metastore.Function) (*catalog.Entry, error) {
	if function.Class == "" {
		return nil, catalog.Invalidf("the function %s needs a class", name)
	}
	definition, err := json.Marshal(function)
	return &catalog.Entry{
		ID: id, Kind: catalog.Function, Name: name, Format: hivetable.FormatName, Definition: definition,
	}, err
}

// Create creates a function.
func (s Functions) Create(ctx context.Context, caller catalog.Caller, at Address, function metastore.Function) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	entry, err := functionEntry(uuid.NewString(), t.name, function)
	if err != nil {
		return err
	}
	return s.write(ctx, t, creating(entry))
}

// Alter replaces a function, which then has another address or the same.
func (s Functions) Alter(
	ctx context.Context, caller catalog.Caller, at, next Address, function metastore.Function,
) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	to, err := s.open(ctx, caller, next)
	if err != nil {
		return err
	}
	if err := sameBranch(t, to); err != nil {
		return err
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Get(ctx, catalog.Function, t.name)
		if err == nil {
			entry, err = functionEntry(entry.ID, entry.Name, function)
		}
		if err != nil {
			return err
		}
		if !t.hasNameOf(to) {
			return rename(ctx, w, entry, to)
		}
		w.Describe(fmt.Sprintf("Change function %s", entry.Name), nil)
		return w.Put(ctx, *entry)
	})
}

// Drop drops a function.
func (s Functions) Drop(ctx context.Context, caller catalog.Caller, at Address) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Get(ctx, catalog.Function, t.name)
		if err != nil {
			return err
		}
		return w.Drop(ctx, entry)
	})
}

package catalog

import (
	"context"
	"fmt"
	"maps"

	"github.com/tarn-catalog/tarn/versioning"
)

// LocationProperty is the property of a namespace under which its new tables and views go.
const LocationProperty = "location"

const maxPropertyBytes = 256 << 10

// CreateNamespace creates a namespace, and any of its parents that are missing.
func (c *Catalog) CreateNamespace(
	ctx context.Context, caller Caller, branch versioning.Revision, name Name, properties map[string]string,
) error {
	if err := CheckProperties(properties); err != nil {
		return err
	}
	return c.WriteOnce(ctx, caller, branch, func(ctx context.Context, w *Writer) error {
		if err := w.EnsureNamespace(ctx, name.Parent()); err != nil {
			return err
		}
		if _, err := w.Vacancy(ctx, Namespace, name); err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Create namespace %s", name), nil)
		return w.Put(ctx, Entry{Kind: Namespace, Name: name, Properties: properties})
	})
}

// UpdateNamespace sets and removes properties. It returns, in order, those to remove that were missing.
func (c *Catalog) UpdateNamespace(
	ctx context.Context, caller Caller, branch versioning.Revision, name Name, set map[string]string, remove []string,
) (missing []string, err error) {
	return WriteOnce(ctx, caller, c, branch, func(ctx context.Context, w *Writer) (missing []string, err error) {
		entry, err := w.Get(ctx, Namespace, name)
		if err != nil {
			return nil, err
		}
		properties := map[string]string{}
		maps.Copy(properties, entry.Properties)
		for _, key := range remove {
			if _, ok := entry.Properties[key]; !ok {
				missing = append(missing, key)
			}
			delete(properties, key)
		}
		maps.Copy(properties, set)
		if err := CheckProperties(properties); err != nil {
			return nil, err
		}
		entry.Properties = properties
		w.Describe(fmt.Sprintf("Change the properties of namespace %s", entry.Name), nil)
		return missing, w.Put(ctx, *entry)
	})
}

// CheckProperties refuses properties that are too large for a namespace.
func CheckProperties(properties map[string]string) error {
	size := 0
	for key, value := range properties {
		size += len(key) + len(value)
	}
	if size > maxPropertyBytes {
		return Invalidf("a namespace's properties have %d bytes, and the limit is %d", size, maxPropertyBytes)
	}
	return nil
}

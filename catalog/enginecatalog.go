package catalog

import "context"

// SameQuery reports whether two versions of a view have one query.
type SameQuery func(ctx context.Context, a, b *Entry) (bool, error)

// CompareViewsBy tells the catalog how to see that a view's query has changed. Call it before the catalog is used.
func (c *Catalog) CompareViewsBy(same SameQuery) { c.sameQuery = same }

// noteCatalogRevision keeps a view's CatalogRevision that of the engine which last wrote its query.
func (w *Writer) noteCatalogRevision(ctx context.Context, old, entry *Entry) error {
	if w.Caller.CatalogRevision == "" || entry.Kind != View {
		return nil
	}
	if old != nil && w.sameQuery != nil {
		if same, err := w.sameQuery(ctx, old, entry); same || err != nil {
			return err
		}
	}
	entry.CatalogRevision = w.Caller.CatalogRevision
	return nil
}

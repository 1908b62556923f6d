package catalog

import "context"

// An Iceberg client deletes the files that it wrote when its commit is refused. If the commit had landed and only
// the reply was lost, history names those files, whatever has become of the table or the branch since.

// rememberedRequest returns the digest to store with a commit, or nil.
func (c Caller) rememberedRequest() []byte {
	if !c.BringsFiles || c.RequestDigest == "" {
		return nil
	}
	return []byte(c.RequestDigest)
}

// UnlessLanded returns a request's error as it is, unless that refuses the repeat of a remembered request.
func (c *Catalog) UnlessLanded(ctx context.Context, digest string, refusal error) error {
	if refusal == nil || !KindOf(refusal).IsRefusal() {
		return refusal
	}
	id, err := c.store.CommitOfRequest(ctx, []byte(digest))
	if err != nil {
		return Errorf(Unavailable, "nothing was changed now, but this request may have landed before: %w", err)
	}
	if id.IsZero() {
		return refusal
	}
	// Clients of a metastore know a conflict by its text.
	reason := "the table has changed since"
	if KindOf(refusal) != Conflict {
		reason = refusal.Error()
	}
	return Errorf(OutcomeUnknown, "this request has already landed, as commit %s, so keep its files. "+
		"Nothing was changed now: %s", id.Short(), reason)
}

package catalog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tarn-catalog/tarn/versioning"
)

// UnlessLanded returns a request's error as it is, unless that refuses the repeat of one that BringsFiles.
// An Iceberg client deletes the files that it wrote when its commit is refused. If the commit had landed and only
// the reply was lost, history names those files, whatever has become of the table or the branch since.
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

// outcome is the stored form of a receipt: a result, or a refusal.
type outcome[T any] struct {
	Digest  string    `json:"digest"`
	Result  T         `json:"result"`
	Refusal ErrorKind `json:"refusal,omitempty"`
	Message string    `json:"message,omitempty"`
}

// WriteOnce is Write for requests that clients may repeat. If the caller has a RequestKey, the first
// result or refusal is stored, and every attempt returns that. The result must be small and survive
// JSON. Storing a refusal also stops an attempt still in flight, whose files the client now deletes.
func WriteOnce[T any](
	ctx context.Context, caller Caller, c *Catalog, branch versioning.Revision,
	fn func(context.Context, *Writer) (T, error),
) (T, error) {
	first := outcome[T]{Digest: caller.RequestDigest}
	if caller.RequestKey != "" {
		if stored, err := c.store.Receipt(ctx, caller.RequestKey); stored != nil || err != nil {
			return replay[T](caller, stored, err)
		}
	}
	receipt := func() (*versioning.Receipt, error) {
		data, err := json.Marshal(first)
		return &versioning.Receipt{Key: caller.RequestKey, Data: data}, err
	}
	commit, err := c.Write(ctx, caller, branch, func(ctx context.Context, w *Writer) (err error) {
		first.Result, err = fn(ctx, w)
		if err == nil && w.Caller.RequestKey != "" {
			w.txn.Receipt, err = receipt()
		}
		return err
	})
	switch {
	case caller.RequestKey == "" || commit != nil:
		return first.Result, err
	case errors.Is(err, versioning.ErrReceiptExists):
		stored, err := c.store.Receipt(ctx, caller.RequestKey)
		return replay[T](caller, stored, err)
	case err != nil && !KindOf(err).IsRefusal():
		return first.Result, err
	case err != nil:
		first.Refusal, first.Message = KindOf(err), err.Error()
	}
	own, err := receipt()
	if err != nil {
		return first.Result, err
	}
	stored, err := c.store.PutReceipt(ctx, *own)
	return replay[T](caller, stored, err)
}

// WriteOnce is the function of that name for a write without a result.
func (c *Catalog) WriteOnce(
	ctx context.Context, caller Caller, branch versioning.Revision, fn func(context.Context, *Writer) error,
) error {
	_, err := WriteOnce(ctx, caller, c, branch, func(ctx context.Context, w *Writer) (struct{}, error) {
		return struct{}{}, fn(ctx, w)
	})
	return err
}

func replay[T any](caller Caller, stored []byte, err error) (T, error) {
	var first outcome[T]
	if err != nil {
		return first.Result, err
	}
	// Another kind of request has another kind of result, so the digest is compared first.
	err = json.Unmarshal(stored, &first)
	switch {
	case first.Digest != "" && first.Digest != caller.RequestDigest:
		return first.Result, Invalidf("the idempotency key %s was already used for a different request",
			caller.RequestKey)
	case err != nil:
		return first.Result, Errorf(Internal, "the outcome of request %s cannot be read: %w", caller.RequestKey, err)
	case first.Refusal != "":
		return first.Result, Errorf(first.Refusal, "%s", first.Message)
	}
	return first.Result, nil
}

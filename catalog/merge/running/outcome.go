package running

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/versioning"
)

// resultSuffix ends the key of a second receipt, with the result of a merge that has landed. The first cannot have
// that, as it is made before the commit.
const resultSuffix = " result"

// outcome is the data of a receipt. A cancellation has only CancelledBy.
type outcome struct {
	Try         string         `json:"try,omitempty"`
	Digest      string         `json:"digest,omitempty"`
	HasLanded   bool           `json:"has_landed,omitempty"`
	Result      *client.Result `json:"result,omitempty"`
	Refusal     *client.Error  `json:"refusal,omitempty"`
	CancelledBy string         `json:"cancelled_by,omitempty"`
}

// Repeated is the refusal that an earlier try with the same key got.
type Repeated struct{ Reply client.Error }

func (r Repeated) Error() string { return r.Reply.Message }

func decodeOutcome(data []byte) (o outcome, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a float would round the values of rows
	if err := decoder.Decode(&o); err != nil {
		return o, catalog.Errorf(catalog.Internal, "the outcome of a merge cannot be read: %w", err)
	}
	return o, nil
}

// settle stores an outcome unless its key has one, and returns the one that stands.
func (s *Service) settle(ctx context.Context, key string, own outcome) (outcome, error) {
	data, err := json.Marshal(own)
	if err != nil {
		return own, err
	}
	data, err = s.Versions.PutReceipt(ctx, versioning.Receipt{Key: key, Data: data})
	if err != nil {
		return own, err
	}
	return decodeOutcome(data)
}

func (s *Service) commitOf(ctx context.Context, landed outcome) (*versioning.Commit, error) {
	id, err := s.Versions.CommitOfRequest(ctx, []byte(landed.Try))
	if err != nil {
		return nil, err
	}
	if id.IsZero() {
		return nil, catalog.Errorf(catalog.Conflict, "it has landed already, and its commit has been collected since")
	}
	return s.Versions.Commit(ctx, id)
}

// conclude makes the end of a try's work the outcome of its request, unless that has another already.
func (t *try) conclude(ctx context.Context, result client.Result, failure error) (client.Result, error) {
	hasKey := t.request.Key != ""
	own := outcome{Try: t.row.Try, Digest: t.request.Digest, Result: &result}
	switch {
	case result.Commit != nil:
		if hasKey {
			_, _ = t.settle(ctx, t.row.Receipt+resultSuffix, own) // else a repeat gets the commit alone
		}
		return result, nil
	case hasKey && (failure == nil || catalog.KindOf(failure).IsRefusal()):
		if failure != nil {
			own.Result, own.Refusal = nil, new(t.request.Explain(failure))
		}
		stored, err := t.settle(ctx, t.row.Receipt, own)
		if err != nil {
			return client.Result{}, err
		}
		if stored.Try != t.row.Try {
			return t.reply(ctx, stored)
		}
	case t.isKnown():
		// If this cannot be read, the try's own failure is all that there is to say.
		if data, _ := t.Versions.Receipt(ctx, t.row.Receipt); data != nil {
			return t.replay(ctx, data)
		}
	}
	return result, failure
}

func (t *try) replay(ctx context.Context, data []byte) (client.Result, error) {
	stored, err := decodeOutcome(data)
	if err != nil {
		return client.Result{}, err
	}
	return t.reply(ctx, stored)
}

func (t *try) reply(ctx context.Context, stored outcome) (client.Result, error) {
	switch {
	case stored.CancelledBy != "":
		return client.Result{}, catalog.Errorf(catalog.Cancelled,
			"%s cancelled this %s, and nothing was changed", stored.CancelledBy, t.request.Kind)
	case stored.Digest != t.request.Digest:
		return client.Result{}, catalog.Invalidf(
			"the idempotency key %s was already used for a different request", t.request.Key)
	case stored.Refusal != nil:
		return client.Result{}, Repeated{*stored.Refusal}
	case stored.Result != nil:
		return *stored.Result, nil
	}
	data, err := t.Versions.Receipt(ctx, t.row.Receipt+resultSuffix)
	if err != nil {
		return client.Result{}, err
	}
	if data != nil {
		return t.replay(ctx, data)
	}
	commit, err := t.commitOf(ctx, stored)
	return t.request.Present(merge.Result{
		Branch: t.request.Options.Branch.Start(), Commit: commit,
		Notes: []string{"It has landed, but its list of changes was lost: `tarn diff` shows them."},
	}, err)
}

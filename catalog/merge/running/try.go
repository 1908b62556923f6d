package running

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// heartbeat is also how long a merge without a key runs before it gets a row.
	heartbeat = time.Second
	// turnPoll is how often a repeat asks whether the try before it has ended.
	turnPoll = 250 * time.Millisecond
)

// Request is a merge, a revert or a cherry-pick, as a door has read it.
type Request struct {
	// Kind and Source are as in client.RunningMerge.
	Kind, Source string
	// ID and Key are UUIDs that the client chose, or empty. Digest identifies the request's content.
	ID, Key, Digest string
	Options         merge.Options
	// Do calls the verb with the options that it is given.
	Do func(context.Context, merge.Options) (merge.Result, error)
	// Present and Explain give the door's replies, which are what a repeat gets.
	Present func(merge.Result, error) (client.Result, error)
	Explain func(error) client.Error
}

// try is one server's run of a request. It is the catalog.Fence of its own commit.
type try struct {
	*Service
	request Request
	// row has no body. That is made from record and progress.
	row      postgres.RunningMerge
	record   record
	progress progress
	landing  versioning.Receipt

	mu sync.Mutex
	// isFenced means that the try has or wants a row, so that its commit must carry its receipt.
	isFenced bool
	// isLandingUnfenced means that a commit without one is on its way, which no cancellation could stop.
	isLandingUnfenced bool
}

// Run returns when a request has an outcome. Once its work has begun, that goes on although ctx ends, unless it is a
// dry run whose result nobody could ask for again. A request with a key waits for an earlier try, and gets its outcome.
func (s *Service) Run(ctx context.Context, caller catalog.Caller, request Request) (result client.Result, err error) {
	t, err := s.newTry(caller, request)
	if err != nil {
		return result, err
	}
	ended := make(chan error, 1)
	err = s.Runner.Go(func(server context.Context) {
		ended <- jobs.Recover(server, func(context.Context) (err error) {
			result, err = t.run(ctx, server)
			return err
		})
	})
	if err == nil {
		err = <-ended
	}
	return result, err
}

func parseUUID(what, text string) (string, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return "", catalog.Invalidf("invalid %s %.60q: it must be a UUID", what, text)
	}
	return id.String(), nil
}

func (s *Service) newTry(caller catalog.Caller, request Request) (*try, error) {
	id, err := parseUUID("id", cmp.Or(request.ID, uuid.NewString()))
	if err != nil {
		return nil, err
	}
	t := &try{Service: s, request: request, isFenced: request.Key != ""}
	t.row = postgres.RunningMerge{Try: rand.Text(), ID: id}
	t.row.Receipt = "merge " + t.row.Try
	if request.Key != "" {
		key, err := parseUUID(client.KeyHeader, request.Key)
		if err != nil {
			return nil, err
		}
		t.row.Receipt = "merge " + key
		if caller.Principal != nil { // a repeat is answered without a look at the caller's grants
			t.row.Receipt = "merge of " + caller.Principal.Name + " " + key
		}
	}
	t.record.Merge = client.RunningMerge{
		ID: id, Kind: request.Kind, Source: request.Source, Target: request.Options.Branch.Start(),
		Author: caller.Author(), StartedAt: time.Now().UTC(), DryRun: request.Options.DryRun,
	}
	for text := range strings.SplitSeq(request.Source, "..") {
		if revision, err := versioning.ParseRevision(text); err == nil { // else the verb refuses it
			t.record.Refs = append(t.record.Refs, revision.Start())
		}
	}
	t.landing.Key = t.row.Receipt
	t.landing.Data, err = json.Marshal(outcome{Try: t.row.Try, Digest: request.Digest, HasLanded: true})
	return t, err
}

// run has the contexts that end when the client hangs up, and when the server stops.
func (t *try) run(connection, server context.Context) (client.Result, error) {
	lasting := context.WithoutCancel(connection)
	work, cancel := context.WithCancelCause(lasting)
	defer cancel(nil)
	defer context.AfterFunc(server, func() { cancel(jobs.ErrStopping) })()
	defer t.removeRow(lasting)
	if t.request.Key != "" {
		receipt, err := t.awaitTurn(connection, work)
		if err != nil {
			return client.Result{}, err
		}
		if receipt != nil {
			return t.replay(work, receipt)
		}
	} else if t.request.Options.DryRun {
		defer context.AfterFunc(connection, func() { cancel(nil) })()
	}

	// A beat is not interrupted, or it might add the row after its removal.
	defer jobs.Heartbeat(lasting, heartbeat, func(context.Context) { t.beat(lasting, cancel) })()
	options := t.request.Options
	options.Progress, options.Fence = t.progress.report, t
	result, err := t.request.Present(t.request.Do(work, options))
	if err != nil && work.Err() != nil && catalog.KindOf(err) != catalog.OutcomeUnknown {
		err = context.Cause(work)
	}
	return t.conclude(lasting, result, err)
}

// awaitTurn adds the try's row once no other try has its key, and returns the receipt that one has left, or nil.
func (t *try) awaitTurn(connection, work context.Context) ([]byte, error) {
	for {
		receipt, err := t.putRow(work)
		if !errors.Is(err, postgres.ErrExists) {
			return receipt, err
		}
		select {
		case <-time.After(turnPoll):
		case <-connection.Done():
			return nil, connection.Err()
		case <-work.Done():
			return nil, context.Cause(work)
		}
	}
}

// beat shows that the try is alive, and stops one that is no longer wanted.
func (t *try) beat(ctx context.Context, stop context.CancelCauseFunc) {
	if !t.raiseFence() {
		return
	}
	receipt, err := t.putRow(ctx)
	switch isTaken := errors.Is(err, postgres.ErrExists); {
	case isTaken && t.request.Key == "":
		stop(catalog.Errorf(catalog.AlreadyExists, "another running merge has the id %s", t.row.ID))
	case isTaken:
		stop(lease.ErrLost)
	case err != nil:
		t.Logger.WarnContext(ctx, "cannot record the progress of a merge", "id", t.row.ID, "error", err)
	case receipt != nil:
		if stored, _ := decodeOutcome(receipt); stored.Try != t.row.Try {
			stop(versioning.ErrReceiptExists) // conclude says what the outcome is, or that it cannot be read
		}
	}
}

func (t *try) putRow(ctx context.Context) (receipt []byte, err error) {
	row, r := t.row, t.record
	if busiest := t.progress.busiest(); busiest.table != nil {
		r.Table = busiest.table
		r.Merge.Table, r.Merge.DoneBytes, r.Merge.TotalBytes = busiest.table.String(), busiest.done, busiest.total
	}
	row.Body, err = json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return t.DB.PutRunningMerge(ctx, row, lease.Time)
}

func (t *try) removeRow(ctx context.Context) {
	if t.isKnown() {
		_ = t.DB.DeleteRunningMerge(ctx, t.row.Try) // else it expires
	}
}

// raiseFence reports whether a cancellation would now be sure to stop the try.
func (t *try) raiseFence() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isFenced = true
	return !t.isLandingUnfenced
}

// isKnown reports whether other requests may know of the try.
func (t *try) isKnown() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isFenced
}

// Begin implements catalog.Fence.
func (t *try) Begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isLandingUnfenced = false
}

// Seal implements catalog.Fence.
func (t *try) Seal() (*versioning.Receipt, []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isFenced {
		t.isLandingUnfenced = true
		return nil, nil
	}
	return &t.landing, []byte(t.row.Try)
}

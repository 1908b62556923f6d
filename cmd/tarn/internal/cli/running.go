package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const cancelPoll = 200 * time.Millisecond

func (a *app) runningCommand() *cobra.Command {
	list := simple(a, "list", "List those that have run for over a second, on any server", "tarn running list",
		func(ctx context.Context, _ []string) ([]client.RunningMerge, error) { return a.api.RunningMerges(ctx) },
		a.out.RunningMerges)
	cancel := simple(a, "cancel ID", "Stop one, so that it changes nothing",
		"tarn running cancel 6f1c0b52-8a0e-4d53-9a55-3c1f7e20d9b4",
		func(ctx context.Context, args []string) (client.RunningMerge, error) {
			return a.api.CancelMerge(ctx, args[0])
		},
		func(m client.RunningMerge) {
			a.out.Line("Cancelled the %s on %s. Nothing was changed.", m.Kind, m.Target)
		})
	return groupOf("running", "Watch and cancel long merges, reverts and cherry-picks", list, a.withAuthor(cancel))
}

// awaitMerge sends a merge, a revert or a cherry-pick, and prints its progress now and then. id is the request's
// field, which it fills in. Ctrl-C, or the end of ctx, cancels the work on the server.
func awaitMerge[T any](
	ctx context.Context, a *app, send func(context.Context, T) (client.Result, error), request *T, id *string,
) (client.Result, error) {
	*id = uuid.NewString()
	// The request outlives an interrupt, since its reply may be that the merge has landed.
	unanswered, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	var result client.Result
	var err error
	go func() {
		defer end()
		result, err = send(unanswered, *request)
	}()
	isInterrupted := a.watchMerge(ctx, unanswered, *id)
	if isInterrupted {
		if cancelled := a.cancelMerge(unanswered, *id); cancelled != nil {
			return client.Result{}, cancelled
		}
	}
	if isInterrupted && result.Commit != nil {
		a.errOut.Line("Too late to cancel: it had landed. `tarn revert %s --on %s` undoes it.",
			result.Commit.ID, result.Branch)
	}
	if errors.Is(err, client.ErrNoReply) {
		err = fmt.Errorf("%w\nIf it is still running, `tarn running list` shows it, "+
			"and `tarn running cancel %s` stops it", err, *id)
	}
	return result, err
}

// watchMerge prints progress until the reply or an interrupt comes. After it, Ctrl-C ends the program again.
func (a *app) watchMerge(ctx, unanswered context.Context, id string) (isInterrupted bool) {
	if !signal.Ignored(os.Interrupt) { // as it is for a script's background job
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	defer context.AfterFunc(unanswered, stopWatching)()
	began := time.Now()
	for pause(watching, progressInterval) {
		merges, _ := a.api.RunningMerges(watching) // the merge's own reply reports a server that is gone
		for _, m := range merges {
			if m.ID == id {
				a.errOut.MergeProgress(m, time.Since(began))
			}
		}
	}
	return ctx.Err() != nil
}

// cancelMerge returns the command's error once the merge is cancelled, or nil if its reply comes first. It keeps
// asking, as the server lists a merge only after a second.
func (a *app) cancelMerge(unanswered context.Context, id string) error {
	a.errOut.Line("Cancelling. Ctrl-C again quits without waiting, and the server may then finish the work.")
	for {
		m, err := a.api.CancelMerge(unanswered, id)
		if err == nil {
			message := fmt.Sprintf("the %s was cancelled, and nothing was changed", m.Kind)
			return &client.Error{Code: http.StatusConflict, Type: "cancelled", Message: message}
		}
		if !pause(unanswered, cancelPoll) {
			return nil
		}
	}
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

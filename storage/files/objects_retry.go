package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

const (
	defaultTimeout = 20 * time.Second
	// bytesPerTimeout is how much an operation moves to be given the timeout once more.
	bytesPerTimeout = 16 << 20
	maxTries        = 4
	firstPause      = 100 * time.Millisecond
)

// refusal is a store's error reply. It holds no URL and no body, since those can hold signatures.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the store answered %d %s", r.status, http.StatusText(r.status)))
	if r.reason != "" {
		text += fmt.Sprintf(" (%.300s)", r.reason)
	}
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		text += "; check the server's credentials and their rights"
	}
	return text
}

// denied is a 403, which matches fs.ErrPermission as a local disk's refusal does.
type denied struct{ error }

func (denied) Is(target error) bool { return target == fs.ErrPermission }

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

func isNotFound(err error) bool { return statusOf(err) == http.StatusNotFound }

// unlessAbsent takes a store's 404 for no error.
func unlessAbsent(err error) error {
	if isNotFound(err) {
		return nil
	}
	return err
}

// isVerdict reports whether err is about the file, and not a failure of the store.
func isVerdict(err error) bool {
	return errors.Is(err, ErrNotFound) || errors.Is(err, ErrTooLarge) || errors.Is(err, fs.ErrExist) ||
		errors.Is(err, ErrChanged) || errors.Is(err, ErrBadLocation)
}

func mayPass(err error) bool {
	status := statusOf(err)
	// S3 answers 409 while another conditional write of the key is under way.
	return status == 0 || status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// operation is the context of all tries of one call. It ends at a deadline that moves once the size is known.
type operation struct {
	context.Context
	try     int // from 1
	started time.Time
	timeout time.Duration
	allowed time.Duration
	timer   *time.Timer
}

func (op *operation) allowFor(size int64) {
	op.allowed = max(op.allowed, op.timeout*time.Duration(1+size/bytesPerTimeout))
	op.timer.Reset(op.allowed - time.Since(op.started))
}

// retried is retry for a call with a result.
func retried[T any](ctx context.Context, s *objectStores, try func(*operation) (T, error)) (result T, err error) {
	err = s.retry(ctx, func(op *operation) (err error) {
		result, err = try(op)
		return err
	})
	return result, err
}

// retry calls try until it has a lasting result, or the tries or the time are used up.
func (s *objectStores) retry(ctx context.Context, try func(*operation) error) error {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	op := &operation{
		Context: limited, started: time.Now(), timeout: s.timeout, allowed: s.timeout,
		timer: time.AfterFunc(s.timeout, cancel),
	}
	defer op.timer.Stop()
	var failure error
	for op.try = 1; op.Err() == nil; op.try++ {
		err := try(op)
		if err == nil || isVerdict(err) {
			return err
		}
		if op.Err() != nil {
			break
		}
		failure = withoutSecrets(err)
		if statusOf(err) == http.StatusForbidden {
			return denied{failure}
		}
		if !mayPass(err) {
			return failure
		}
		if op.try == maxTries {
			return fmt.Errorf("gave up after %d tries: %w", maxTries, failure)
		}
		pause := firstPause << (op.try - 1)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-op.Done():
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failure != nil:
		return fmt.Errorf("the store did not answer within %s; before that: %w", op.allowed, failure)
	}
	return fmt.Errorf("the store did not answer within %s", op.allowed)
}

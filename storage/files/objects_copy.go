package files

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"
)

// objectCopy is one copy, over all its tries.
type objectCopy struct {
	from, to       bucket
	fromKey, toKey string
	size           int64
	// source is set once a request to copy it has been sent.
	source *stored
}

func (s *objectStores) copy(ctx context.Context, from, to address, size int64, _ bool) (_ Info, err error) {
	c := objectCopy{size: size}
	c.from, c.fromKey, err = s.locateData(from)
	if err != nil {
		return Info{}, err
	}
	c.to, c.toKey, err = s.locateData(to)
	if err != nil {
		return Info{}, err
	}
	made, err := retried(ctx, s, c.try)
	return made.named(path.Base(c.toKey)), err
}

func (c *objectCopy) try(op *operation) (stored, error) {
	// Looking first is all there is on a store that ignores the condition on a copy's target.
	target, taken, err := c.lookAtTarget(op)
	if err != nil {
		return stored{}, err
	}
	// An earlier try may have landed, and only its reply was lost.
	if taken && c.source != nil && target.Size == c.size && target.checksum != "" &&
		target.checksum == c.source.checksum {
		return target, nil
	}
	source, err := c.lookAtSource(op)
	if err != nil {
		return stored{}, err
	}
	if taken {
		return stored{}, fs.ErrExist
	}
	c.source = &source
	op.allowFor(c.size)
	made, err := c.to.copy(op, c.from, source, c.toKey)
	if status := statusOf(err); status == http.StatusNotFound || status == http.StatusPreconditionFailed {
		return stored{}, c.explain(op, err)
	}
	return made, err
}

func (c *objectCopy) lookAtTarget(ctx context.Context) (target stored, taken bool, err error) {
	target, err = c.to.stat(ctx, c.toKey)
	return target, err == nil && !target.unfinished, unlessAbsent(err)
}

func (c *objectCopy) lookAtSource(ctx context.Context) (stored, error) {
	source, err := statFile(ctx, c.from, c.fromKey)
	if err != nil {
		return source, err
	}
	if c.source != nil && c.source.Version != source.Version {
		return source, fmt.Errorf("%w while it was copied", ErrChanged)
	}
	return source, checkSize(source.Size, c.size)
}

// explain finds out which end of the copy a refusal was about, as stores give the same status for both.
func (c *objectCopy) explain(ctx context.Context, refused error) error {
	if _, err := c.lookAtSource(ctx); err != nil {
		return err
	}
	if _, taken, _ := c.lookAtTarget(ctx); taken {
		return fs.ErrExist
	}
	return refused
}

// afterwards gives a little time to clean up after an operation, even one that was cancelled.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	const cleanupTime = 5 * time.Second
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

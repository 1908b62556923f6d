package server

import (
	"bytes"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	maxRunning = 1024
	// maxBodies bounds the sum of the bodies over smallBody, so that large requests cannot shut small ones out.
	maxBodies = 64 << 20
	smallBody = 64 << 10
	// largestBody is the most that either door reads.
	largestBody = 16 << 20
)

// capacity refuses what the server has no room for, before any work is done on it.
type capacity struct{ running, bodies atomic.Int64 }

// limit refuses with kind, which is the door's type of error for overload.
func (c *capacity) limit(kind string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hasRoom, size := c.running.Add(1) <= maxRunning, int64(0)
		if hasRoom {
			size = largeBodySize(r)
			hasRoom = c.bodies.Add(size) <= maxBodies || size == 0
		}
		leave := func() {
			c.running.Add(-1)
			c.bodies.Add(-size)
		}
		if hasRoom {
			defer leave()
			next.ServeHTTP(w, r)
			return
		}
		leave()
		_, _ = io.CopyN(io.Discard, r.Body, largestBody) // most clients read no reply until they have sent it all
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close")
		refuse(w, http.StatusServiceUnavailable, kind,
			"the server is overloaded, and has not looked at this request: try again")
	})
}

// largeBodySize returns 0 for a small body, and assumes the worst of a large one whose length is not declared.
func largeBodySize(r *http.Request) int64 {
	size := r.ContentLength
	if size < 0 {
		start, _ := io.ReadAll(io.LimitReader(r.Body, smallBody+1)) // the door meets the same error
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
		size = int64(len(start))
		if size > smallBody {
			size = largestBody
		}
	}
	if size <= smallBody {
		return 0
	}
	return min(size, largestBody)
}

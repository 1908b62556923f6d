// Package requestid ties a request's reply to its lines in the log.
package requestid

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Header carries the id, both ways.
const Header = "X-Request-Id"

type key struct{}

// With gives a request its id: the one offered if that is a plain word, and else a new one.
func With(ctx context.Context, offered string) (_ context.Context, id string) {
	isOdd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	}
	id = offered
	if id == "" || len(id) > 128 || strings.ContainsFunc(id, isOdd) {
		id = strconv.FormatUint(rand.Uint64(), 36)
	}
	return context.WithValue(ctx, key{}, id), id
}

// Suffix returns what a failure's message ends with, so that a user can quote it. It is empty outside a request.
func Suffix(ctx context.Context) string {
	if id, ok := ctx.Value(key{}).(string); ok {
		return " (request " + id + ")"
	}
	return ""
}

// Logging adds the id to each record that is logged with a request's context.
func Logging(next slog.Handler) slog.Handler { return handler{next} }

type handler struct{ slog.Handler }

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(key{}).(string); ok {
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs)}
}
func (h handler) WithGroup(name string) slog.Handler { return handler{h.Handler.WithGroup(name)} }

// Package trino runs statements whose results are small. Trino's own driver wants the password in a URL, refuses types
// that it does not know, and follows any link; this keeps values as JSON, and talks to one host.
package trino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
)

const (
	maxPageBytes = 16 << 20
	maxRows      = 1000
	busyPause    = 100 * time.Millisecond
	cancelTime   = 2 * time.Second
	// patience is how long one request may take. A coordinator answers within seconds, however slow the statement.
	patience = 2 * time.Minute
)

// Server is a coordinator. Secret names the user's password, or is empty.
type Server struct{ URL, User, Secret string }

type page struct {
	NextURI string
	Columns []struct{ Name string }
	Data    [][]json.RawMessage
	Error   *Failure
	Stats   struct {
		State              string
		ProgressPercentage json.RawMessage
	}
}

// Failure is that of a statement.
type Failure struct {
	Message string
	// ErrorName is one of Trino's codes, such as TABLE_NOT_FOUND.
	ErrorName string
}

func (f *Failure) Error() string { return "the query failed: " + f.Message }

var (
	errBusy   = errors.New("it is busy")
	errSilent = fmt.Errorf("it has been silent or too busy for %s", patience)
)

// CheckSecret refuses a secret that has no valid name, or no value in the server's environment.
func CheckSecret(name string) error {
	_, err := webhook.Secret(name)
	return err
}

// Statement is SQL, with the limits on its time and its result.
type Statement struct {
	SQL     string
	Timeout time.Duration
	MaxRows int
	// Session has properties as NAME=VALUE.
	Session []string
	// Progress, unless nil, is told what share of the work is done, from 0 to 1.
	Progress func(share float64)
}

// Query is Run for a query of a few rows.
func (s Server) Query(ctx context.Context, sql string, timeout time.Duration) ([]string, [][]json.RawMessage, error) {
	return s.Run(ctx, Statement{SQL: sql, Timeout: timeout, MaxRows: maxRows})
}

// Run returns every row, or cancels the statement. Its errors are never those of parent unless that has ended.
func (s Server) Run(parent context.Context, statement Statement) (columns []string, rows [][]json.RawMessage, _ error) {
	ctx, cancel := context.WithTimeout(parent, statement.Timeout)
	defer cancel()
	next, err := s.send(ctx, http.MethodPost, s.URL+"/v1/statement", statement)
	for err == nil {
		var percent float64
		if statement.Progress != nil && json.Unmarshal(next.Stats.ProgressPercentage, &percent) == nil {
			statement.Progress(percent / 100)
		}
		for i := len(columns); i < len(next.Columns); i++ {
			columns = append(columns, next.Columns[i].Name)
		}
		rows = append(rows, next.Data...)
		isMisshapen := func(row []json.RawMessage) bool { return len(row) != len(columns) || len(row) == 0 }
		switch link := next.NextURI; {
		case next.Error != nil:
			return nil, nil, next.Error
		case len(rows) > statement.MaxRows || slices.ContainsFunc(rows, isMisshapen),
			link == "" && (next.Stats.State != "FINISHED" || columns == nil):
			s.abandon(parent, link)
			return nil, nil, fmt.Errorf("%s does not answer as Trino does", webhook.Host(s.URL))
		case link == "":
			return columns, rows, nil
		default:
			next, err = s.send(ctx, http.MethodGet, s.own(link), Statement{})
			if err != nil {
				s.abandon(parent, link)
			}
		}
	}
	switch {
	case parent.Err() != nil:
		return nil, nil, parent.Err()
	case ctx.Err() != nil:
		return nil, nil, fmt.Errorf("the query took over %s", statement.Timeout)
	}
	return nil, nil, fmt.Errorf("%s cannot be asked: %s", webhook.Host(s.URL), webhook.Redact(err).Error())
}

// own keeps the password from going anywhere else, and a proxy's address in place.
func (s Server) own(link string) string {
	if parsed, err := url.Parse(link); err == nil {
		link = parsed.RequestURI()
	}
	return webhook.Host(s.URL) + "/" + strings.TrimPrefix(link, "/")
}

func (s Server) abandon(ctx context.Context, link string) {
	if link == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
	defer cancel()
	_, _ = s.send(ctx, http.MethodDelete, s.own(link), Statement{}) // Trino ends a query that nobody polls, only later
}

// send repeats a request while the coordinator is busy.
func (s Server) send(ctx context.Context, method, address string, body Statement) (page, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	for ctx.Err() == nil {
		next, err := s.sendOnce(ctx, method, address, body)
		if err == nil || ctx.Err() == nil && !errors.Is(err, errBusy) {
			return next, err
		}
		select {
		case <-time.After(busyPause):
		case <-ctx.Done():
		}
	}
	return page{}, context.Cause(ctx)
}

func (s Server) sendOnce(ctx context.Context, method, address string, body Statement) (next page, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body.SQL))
	if err != nil {
		return next, err
	}
	request.Header.Set("X-Trino-User", s.User)
	request.Header.Set("X-Trino-Source", "tarn")
	request.Header.Set("X-Trino-Time-Zone", "UTC")
	request.Header["X-Trino-Session"] = body.Session
	if s.Secret != "" {
		password, err := webhook.Secret(s.Secret)
		if err != nil {
			return next, err
		}
		request.SetBasicAuth(s.User, password)
	}
	reply, err := webhook.Client.Do(request)
	if err != nil {
		return next, err
	}
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxPageBytes))
	_ = reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusServiceUnavailable:
		return next, errBusy
	case reply.StatusCode != http.StatusOK:
		return next, fmt.Errorf("it answered with the status %d", reply.StatusCode)
	case err == nil && json.Unmarshal(data, &next) != nil:
		return next, errors.New("it does not answer as Trino does")
	}
	return next, err
}

// Package client is the Go client of Tarn's own API, and the home of its request and reply types.
// It imports only the standard library. The server derives its OpenAPI description from those types: from their
// comments, and from the tags of their fields.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
)

// AuthorHeader carries the name that commits record, on this API and on Iceberg REST.
const AuthorHeader = "Tarn-Author"

const dialTimeout = 5 * time.Second

// Config says where the server is and who calls it.
type Config struct {
	// Server is the base URL, such as http://127.0.0.1:8181.
	Server string
	// Token is sent as a bearer token, if set.
	Token  string
	Author string
	// HTTPClient replaces the default, which gives up on connecting after five seconds. No redirect is followed.
	HTTPClient *http.Client
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	config Config
	shown  string
}

// New checks config and returns a client. It sends nothing.
func New(config Config) (*Client, error) {
	server, err := url.Parse(config.Server)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" || server.RawQuery != "" {
		return nil, fmt.Errorf("invalid server address %q: expected a URL such as http://127.0.0.1:8181", config.Server)
	}
	config.Server = strings.TrimRight(config.Server, "/")
	if config.HTTPClient == nil {
		config.HTTPClient = &http.Client{Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSHandshakeTimeout: dialTimeout,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 16,
		}}
	}
	// After a 301 or 302, Go would repeat a write as a GET, whose reply could pass for its success.
	config.HTTPClient = new(*config.HTTPClient)
	config.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config: config, shown: server.Redacted()}, nil
}

// Error is a refusal or failure that the server reported.
type Error struct {
	Code      int        `json:"code" doc:"The HTTP status."`
	Type      string     `json:"type" enum:"invalid,unauthenticated,forbidden,not_found,already_exists,conflict,check_failed,cancelled,too_large,internal,outcome_unknown,overloaded,unavailable"`
	Message   string     `json:"message"`
	Conflicts []Conflict `json:"conflicts,omitempty" doc:"Every conflict of a merge."`
	// Checks is the run that failed, if any.
	Checks *CheckRun `json:"checks,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// ErrNoReply marks a write that was sent, and whose outcome is not known.
var ErrNoReply = errors.New("no reply")

// IsConflict reports whether err says that changes conflict, or that a branch was not at the
// expected head.
func IsConflict(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Type == "conflict"
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, query, nil)
}

func post[T any](ctx context.Context, c *Client, path string, body any) (reply T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return call[T](ctx, c, http.MethodPost, path, nil, data)
}

func call[T any](
	ctx context.Context, c *Client, method, path string, query url.Values, body []byte,
) (reply T, err error) {
	target := c.config.Server + "/api/v1/" + path
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if c.config.Author != "" {
		request.Header.Set(AuthorHeader, c.config.Author)
	}
	if key, ok := ctx.Value(idempotencyKey{}).(string); ok {
		request.Header.Set(KeyHeader, key)
	}
	response, err := c.config.HTTPClient.Do(request)
	if err != nil {
		return reply, c.noReply(method, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, c.noReply(method, err)
	}
	if response.StatusCode/100 == 2 && json.Unmarshal(data, &reply) == nil {
		return reply, nil
	}
	var refusal struct{ Error *Error }
	if json.Unmarshal(data, &refusal) == nil && refusal.Error != nil {
		return reply, refusal.Error
	}
	err = fmt.Errorf("%s answered %s, and not as a Tarn server does", c.shown, response.Status)
	if class := response.StatusCode / 100; method != http.MethodGet && (class == 2 || class == 5) {
		err = fmt.Errorf("%w, so the change may or may not have been made", err)
	}
	return reply, err
}

func (c *Client) noReply(method string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); method == http.MethodGet || ok && op.Op == "dial" {
		return fmt.Errorf("cannot reach the Tarn server at %s: %w", c.shown, err)
	}
	return fmt.Errorf("%w from the Tarn server at %s, so the change may or may not have been made: %w",
		ErrNoReply, c.shown, err)
}

// pages yields the items of every page of a listing.
func pages[Page, Item any](
	ctx context.Context, c *Client, path string, query url.Values, open func(Page) ([]Item, string),
) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		query := maps.Clone(query)
		for {
			page, err := get[Page](ctx, c, path, query)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			items, next := open(page)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			query.Set("page_token", next)
		}
	}
}

// queryOf encodes the fields that have the tag query, by which the server binds them.
func queryOf(parameters any) url.Values {
	query := url.Values{}
	for field, value := range reflect.ValueOf(parameters).Fields() {
		if name := field.Tag.Get("query"); name != "" {
			query.Set(name, fmt.Sprint(value))
		}
	}
	return query
}

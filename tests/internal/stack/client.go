package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// Author is the author of what Client.API does.
const Author = "tester"

// Client calls a server, in this process or another. Methods that return no error fail the test
// instead, so only its own goroutine may call them.
type Client struct {
	URL string
	API *client.Client

	tb   testing.TB
	http *http.Client
}

// Connect returns a client of the server at url.
func Connect(tb testing.TB, url string) *Client {
	tb.Helper()
	c := &Client{URL: url, tb: tb, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}}
	tb.Cleanup(c.http.CloseIdleConnections)
	c.API = c.As(Author)
	return c
}

// As returns the API's client for another author.
func (c *Client) As(author string) *client.Client {
	c.tb.Helper()
	api, err := client.New(client.Config{Server: c.URL, Author: author, HTTPClient: c.http})
	require.NoError(c.tb, err)
	return api
}

// WithToken returns a client of the same server that sends a bearer token.
func (c *Client) WithToken(token string) *Client {
	other := Connect(c.tb, c.URL)
	other.http.Transport = bearer{token, other.http.Transport}
	other.API = other.As(Author)
	return other
}

type bearer struct {
	token string
	http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.RoundTripper.RoundTrip(r)
}

// Branch creates a branch.
func (c *Client) Branch(name, from string) { c.tb.Helper(); c.createRef(client.Branch, name, from) }

// Tag creates a tag.
func (c *Client) Tag(name, from string) { c.tb.Helper(); c.createRef(client.Tag, name, from) }

func (c *Client) createRef(kind client.RefKind, name, from string) {
	c.tb.Helper()
	_, err := c.API.CreateRef(c.tb.Context(), kind, client.NewRef{Name: name, From: from})
	require.NoError(c.tb, err)
}

// Head returns the commit that a revision names.
func (c *Client) Head(revision string) client.Commit {
	c.tb.Helper()
	commit, err := c.API.Resolve(c.tb.Context(), revision)
	require.NoError(c.tb, err)
	return commit
}

// Collect returns all of a listing.
func Collect[T any](tb testing.TB, listing iter.Seq2[T, error]) (items []T) {
	tb.Helper()
	for item, err := range listing {
		require.NoError(tb, err)
		items = append(items, item)
	}
	return items
}

// Object is a JSON object.
type Object = map[string]any

// Reply is the answer to a raw request.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte

	tb testing.TB
}

// Try sends a request to a path, which goes out as it is written. A body that is a string or bytes
// does too, and any other goes as JSON. Headers are names and values in turn.
func (c *Client) Try(method, path string, body any, headers ...string) (reply Reply, err error) {
	var data []byte
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		data, err = json.Marshal(body)
		if err != nil {
			return reply, err
		}
	}
	request, err := http.NewRequestWithContext(c.tb.Context(), method, c.URL+path, bytes.NewReader(data))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: data, tb: c.tb}, err
}

// Do is Try for a request that must get a reply.
func (c *Client) Do(method, path string, body any, headers ...string) Reply {
	c.tb.Helper()
	reply, err := c.Try(method, path, body, headers...)
	require.NoError(c.tb, err)
	return reply
}

// Err returns nil for a success, and else the reply as an error.
func (r Reply) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	return fmt.Errorf("status %d: %s", r.Status, r.Body)
}

// OK requires a success.
func (r Reply) OK() Reply {
	r.tb.Helper()
	require.NoError(r.tb, r.Err())
	return r
}

// Into requires a success, and decodes it.
func (r Reply) Into(value any) {
	r.tb.Helper()
	require.NoError(r.tb, json.Unmarshal(r.OK().Body, value))
}

// Fails requires an error, from either door, with a status, a type and some text in its message.
func (r Reply) Fails(status int, errorType, text string) {
	r.tb.Helper()
	require.Equal(r.tb, status, r.Status, "%.2000s", r.Body)
	var body struct{ Error client.Error }
	require.NoError(r.tb, json.Unmarshal(r.Body, &body), "%.2000s", r.Body)
	require.Equal(r.tb, status, body.Error.Code)
	require.Equal(r.tb, errorType, body.Error.Type, body.Error.Message)
	require.Contains(r.tb, body.Error.Message, text)
}

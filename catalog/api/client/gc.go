package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Retention says how long the refs that match a pattern keep their history. That of * is the default.
type Retention struct {
	Refs    string `json:"refs"`
	Seconds int64  `json:"seconds"`
}

// RetentionList is the default, and then the others by pattern.
type RetentionList struct {
	Retentions []Retention `json:"retentions"`
}

// CollectRequest starts a garbage collection.
type CollectRequest struct {
	DryRun       bool   `json:"dry_run,omitempty"`
	KeepSeconds  *int64 `json:"keep_seconds,omitempty" doc:"Replaces the default retention, and no pattern's."`
	GraceSeconds *int64 `json:"grace_seconds,omitempty" doc:"How long a file must have been garbage."`
	Confirm      bool   `json:"confirm,omitempty" doc:"Go on where it would stop."`
	TakeOver     bool   `json:"take_over,omitempty" doc:"The other databases that have used the warehouse are gone for good, so their files are garbage."`
	Background   bool   `json:"background,omitempty" doc:"Answer once it has started."`
}

// The states of a collection that has not ended well are also failed and interrupted.
const (
	CollectionRunning = "running"
	CollectionDone    = "done"
	// CollectionStopped wants a confirmation, and has deleted nothing.
	CollectionStopped = "stopped"
)

// Amount is some files.
type Amount struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Garbage is what a table has had deleted, or in a dry run would, and what waits for its grace period to end.
type Garbage struct {
	Table   string `json:"table"`
	Deleted Amount `json:"deleted"`
	Waiting Amount `json:"waiting"`
}

// Collection is one run of the garbage collector, as far as it has come.
type Collection struct {
	ID         int64      `json:"id"`
	State      string     `json:"state" enum:"running,done,stopped,failed,interrupted" doc:"One that is stopped wants a confirmation, and has deleted nothing."`
	DryRun     bool       `json:"dry_run"`
	Author     string     `json:"author"`
	Erases     string     `json:"erases,omitempty" doc:"The table, if it is an erasure."`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at,omitempty"`
	Stage      string     `json:"stage,omitempty"`
	Error      string     `json:"error,omitempty" doc:"Why it has failed or stopped."`
	Scheduled  bool       `json:"scheduled,omitempty" doc:"A server started it by itself."`
	WaitsFor   string     `json:"waits_for,omitempty" doc:"The command with which an admin allows what it has left undone." example:"tarn gc --yes"`

	ExpiredSnapshots int       `json:"expired_snapshots"`
	ExpiredCommits   int       `json:"expired_commits"`
	ManifestsRead    int64     `json:"manifests_read"`
	PrunedNodes      int       `json:"pruned_nodes"`
	Listed           Amount    `json:"listed"`
	Deleted          Amount    `json:"deleted"`
	Waiting          Amount    `json:"waiting"`
	Tables           []Garbage `json:"tables" doc:"The largest 1,000."`
	Notes            []string  `json:"notes"`
}

// CollectionPage is some collections, newest first.
type CollectionPage struct {
	Collections   []Collection `json:"collections"`
	NextPageToken string       `json:"next_page_token,omitempty" schema:"PageToken"`
}

// WaitingCollection says whether scheduled collections wait for an admin.
type WaitingCollection struct {
	Collection *Collection `json:"collection,omitempty" doc:"Absent if none waits, and for anyone but an admin."`
}

// WaitingCollection returns the scheduled collection that waits for an admin, if there is one.
func (c *Client) WaitingCollection(ctx context.Context) (WaitingCollection, error) {
	return get[WaitingCollection](ctx, c, "waiting-collection", nil)
}

// Retentions returns all of them.
func (c *Client) Retentions(ctx context.Context) (RetentionList, error) {
	return get[RetentionList](ctx, c, "retention", nil)
}

// Retain sets the retention of a pattern, and returns all.
func (c *Client) Retain(ctx context.Context, retention Retention) (RetentionList, error) {
	return post[RetentionList](ctx, c, "retention", retention)
}

// Unretain removes the retention of a pattern, and returns the rest.
func (c *Client) Unretain(ctx context.Context, refs string) (RetentionList, error) {
	return call[RetentionList](ctx, c, http.MethodDelete, "retention", url.Values{"refs": {refs}}, nil)
}

// Collect runs a collection. One that has begun is no error, however it ends: look at its State.
func (c *Client) Collect(ctx context.Context, request CollectRequest) (Collection, error) {
	return post[Collection](ctx, c, "collections", request)
}

// Collection returns one collection.
func (c *Client) Collection(ctx context.Context, id int64) (Collection, error) {
	return get[Collection](ctx, c, "collections/"+strconv.FormatInt(id, 10), nil)
}

// Collections yields the collections, newest first.
func (c *Client) Collections(ctx context.Context) iter.Seq2[Collection, error] {
	return pages(ctx, c, "collections", url.Values{}, func(p CollectionPage) ([]Collection, string) {
		return p.Collections, p.NextPageToken
	})
}

// EraseRequest asks what keeps some rows of a table and, with Confirm, erases them. Without Where, they are all that
// the table on main no longer has.
type EraseRequest struct {
	Table   string  `json:"table"`
	Where   *string `json:"where,omitempty" doc:"A row filter. With one, just those rows are erased, from every branch, tag and commit."`
	Confirm bool    `json:"confirm,omitempty" doc:"Erase them, for good."`
}

// Pin is something that keeps old rows of a table.
type Pin struct {
	Kind string `json:"kind" enum:"branch,tag,history,snapshot,export,namesake,quarantine,samples,column,view"`
	Name string `json:"name"`
	Fate string `json:"fate" doc:"What the erasure does to it."`
}

// ErasedRows is what a filter has found in all retained versions of a table.
type ErasedRows struct {
	Rows        int64 `json:"rows" doc:"A row counts once for each file that holds it, also where a delete hides it."`
	DataFiles   int64 `json:"data_files"`
	Bytes       int64 `json:"bytes" doc:"The size of those data files."`
	DeleteFiles int64 `json:"delete_files" doc:"Those that are written again with them."`
}

// Erasure has Rows if it had a filter, and a Collection if it was confirmed.
type Erasure struct {
	Table      string      `json:"table"`
	Pins       []Pin       `json:"pins"`
	Rows       *ErasedRows `json:"rows,omitempty"`
	Collection *Collection `json:"collection,omitempty"`
}

// Erase can be repeated if it was cut short.
func (c *Client) Erase(ctx context.Context, request EraseRequest) (Erasure, error) {
	return post[Erasure](ctx, c, "erase", request)
}

// Problem is something that is missing or damaged. One of the store has no Table and no Location.
type Problem struct {
	Revision string `json:"revision" doc:"The first at which it was found."`
	Table    string `json:"table,omitempty"`
	Location string `json:"location,omitempty"`
	Message  string `json:"message"`
}

// Verdict is what was verified, and found.
type Verdict struct {
	Revisions    int       `json:"revisions"`
	Objects      int       `json:"objects"`
	Files        int64     `json:"files"`
	Problems     []Problem `json:"problems" doc:"The first 1,000."`
	ProblemCount int64     `json:"problem_count"`
	Notes        []string  `json:"notes"`
}

// Verify checks a revision or, for none, the whole store and the files of every ref. Problems are no error.
func (c *Client) Verify(ctx context.Context, revision string) (Verdict, error) {
	return get[Verdict](ctx, c, "verify", url.Values{"rev": {revision}})
}

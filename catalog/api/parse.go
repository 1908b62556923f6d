package api

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// optionalRevision is main for an empty text.
func optionalRevision(text string) (versioning.Revision, error) {
	return revisionOr(text, versioning.Revision{})
}

func requiredRevision(field, text string) (versioning.Revision, error) {
	if text == "" {
		return versioning.Revision{}, errMissing(field)
	}
	return versioning.ParseRevision(text)
}

// expectedRevision is nil for an empty text.
func expectedRevision(text string) (*versioning.Revision, error) {
	if text == "" {
		return nil, nil
	}
	rev, err := versioning.ParseRevision(text)
	return &rev, err
}

func errMissing(field string) error { return catalog.Invalidf("invalid request: %q is missing", field) }

// revisionOr reads a revision, such as the commit that a page token names, and returns fallback for an empty text.
func revisionOr(text string, fallback versioning.Revision) (versioning.Revision, error) {
	if text == "" {
		return fallback, nil
	}
	return versioning.ParseRevision(text)
}

// nameAt reads a name, which may be empty. Its revision is a page token's commit, or else its own, or else revision.
func nameAt(text, revision, commit string) (name catalog.Name, rev versioning.Revision, err error) {
	rev, err = optionalRevision(revision)
	if text != "" && err == nil {
		name, rev, err = catalog.ParseName(text, rev)
	}
	if err != nil {
		return nil, rev, err
	}
	rev, err = revisionOr(commit, rev)
	return name, rev, err
}

// plainName reads a name that has no revision.
func plainName(text string) (catalog.Name, error) {
	name, rev, err := catalog.ParseName(text, versioning.Revision{})
	if err == nil && rev != (versioning.Revision{}) {
		return nil, catalog.Invalidf("invalid name %q: it takes no revision here", text)
	}
	return name, err
}

// parseAll reads each of some texts.
func parseAll[T any](texts []string, parse func(string) (T, error)) (parsed []T, err error) {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}

const maxPageSize = 1000

// PageLimit is the size of a listing.
type PageLimit struct {
	Limit int `query:"limit" minimum:"1" default:"100" doc:"The size of a page. More than 1000 counts as 1000."`
}

func (l PageLimit) size() int { return min(l.Limit, maxPageSize) }

// Paging is the parameters of every listing.
type Paging struct {
	PageLimit
	At position `query:"page_token" doc:"The next_page_token of the page before."`
}

// position is what a page token holds. It names commits, so that all pages describe one state.
type position struct {
	Commit    string                    `json:"c,omitempty"`
	From      string                    `json:"f,omitempty"`
	After     string                    `json:"a,omitempty"`
	AfterName catalog.Name              `json:"n,omitempty"`
	Following []string                  `json:"i,omitempty"`
	Without   []string                  `json:"w,omitempty"`
	Key       []byte                    `json:"k,omitempty"`
	Move      versioning.RefLogPosition `json:"m,omitzero"`
	Number    int64                     `json:"x,omitempty"`
	Before    time.Time                 `json:"b,omitzero"`
}

func (p position) token() string {
	data, _ := json.Marshal(p) // strings cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

// UnmarshalText reads a token.
func (p *position) UnmarshalText(token []byte) error {
	type fields position // without this method, which JSON would call in turn
	data, err := base64.RawURLEncoding.AppendDecode(nil, token)
	if err != nil || json.Unmarshal(data, (*fields)(p)) != nil {
		return errors.New("it is not from this server")
	}
	return nil
}

// takePage returns up to size items and, if there are more, the token for what comes after the last.
func takePage[T any](items iter.Seq2[T, error], size int, after func(T) position) (page []T, next string, err error) {
	for item, err := range items {
		if err != nil {
			return nil, "", err
		}
		if len(page) == size {
			return page, after(page[size-1]).token(), nil
		}
		page = append(page, item)
	}
	return page, "", nil
}

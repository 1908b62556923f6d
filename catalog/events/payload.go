package events

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxChanges = 1000
	// diffTime keeps a commit that is too large to compare from blocking its queue.
	diffTime = 5 * time.Second
)

// payload is the body of a request. docs/webhooks.md describes it.
type payload struct {
	ID       string        `json:"id"`
	Kind     string        `json:"kind"`
	Ref      string        `json:"ref"`
	Time     time.Time     `json:"time"`
	Author   string        `json:"author"`
	Previous string        `json:"previous,omitempty"`
	Commit   client.Commit `json:"commit"`
	Changes  []change      `json:"changes"`
	IsCut    bool          `json:"changes_truncated"`
}

type change struct {
	Kind    catalog.Kind `json:"kind"`
	Name    string       `json:"name"`
	Change  string       `json:"change"`
	OldName string       `json:"old_name,omitempty"`
}

// describe makes an event's body from commits, which never change, so that a write stores only their ids.
func (s *Service) describe(ctx context.Context, event postgres.Event) ([]byte, error) {
	head, err := s.config.Catalog.Commit(ctx, versioning.CommitID(event.NewHead))
	if err != nil {
		return nil, err
	}
	p := payload{
		ID: event.ID, Kind: event.Kind, Ref: event.Ref, Time: event.At.UTC(), Author: event.Author,
		Commit: commitOf(head), Changes: []change{},
	}
	if event.Kind == "commit" || event.Kind == "merge" {
		p.Author = head.Author
	}
	if event.OldHead != nil {
		previous := versioning.CommitID(event.OldHead)
		limited, cancel := context.WithTimeout(ctx, diffTime)
		defer cancel()
		changes, err := s.config.Catalog.DiffCommits(limited, previous, head.ID)
		if err != nil && !errors.Is(err, versioning.ErrExpired) && !errors.Is(limited.Err(), context.DeadlineExceeded) {
			return nil, err
		}
		p.Previous, p.IsCut = previous.String(), err != nil || len(changes) > maxChanges
		for _, c := range changes[:min(len(changes), maxChanges)] {
			how, oldName := c.Describe()
			p.Changes = append(p.Changes, change{c.Entry().Kind, c.Entry().Name.String(), how, oldName})
		}
	}
	return json.Marshal(p)
}

func commitOf(c *versioning.Commit) client.Commit {
	described := client.Commit{
		ID: c.ID.String(), Parents: []string{}, Author: c.Author, Time: c.Time, Message: c.Message,
		Meta: maps.Collect(maps.All(c.Meta)),
	}
	for _, parent := range c.Parents {
		described.Parents = append(described.Parents, parent.String())
	}
	return described
}

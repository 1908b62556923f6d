package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const maxWebhooks = 100

// subscribing is for admins: the server calls a URL of their choice, and tells it of every namespace.
const subscribing = "work with webhooks"

var (
	kinds     = []string{"commit", "merge", "reset", "tag"}
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
)

// Add adds a webhook, or replaces the one with its name and keeps that one's queue. It defaults to every ref and kind.
func (s *Service) Add(ctx context.Context, caller catalog.Caller, given client.NewWebhook) (client.Webhook, error) {
	if err := caller.RequireAdmin(subscribing); err != nil {
		return client.Webhook{}, err
	}
	w := postgres.Webhook{Name: given.Name, URL: given.URL, Secret: given.Secret, Refs: given.Refs, Kinds: given.Events}
	w.Refs = cmp.Or(w.Refs, "*")
	if len(w.Kinds) == 0 {
		w.Kinds = kinds
	}
	w.Kinds = slices.Compact(slices.Sorted(slices.Values(w.Kinds)))
	if err := validate(w); err != nil {
		return client.Webhook{}, catalog.Invalidf("invalid webhook: %w", err)
	}
	detail := fmt.Sprintf("%s on %s to %s, signed with %s",
		strings.Join(w.Kinds, ","), w.Refs, webhook.Host(w.URL), w.Secret)
	err := s.db.PutWebhook(ctx, w, maxWebhooks, audit.Event(caller, "set", "webhook "+w.Name, detail))
	if errors.Is(err, postgres.ErrTooManyWebhooks) {
		return client.Webhook{}, catalog.Errorf(catalog.TooLarge, "a catalog has at most %d webhooks", maxWebhooks)
	}
	if err != nil {
		return client.Webhook{}, err
	}
	found, err := s.db.Webhooks(ctx, w.Name)
	if len(found) == 0 {
		return client.Webhook{}, cmp.Or(err, errNoWebhook(w.Name))
	}
	return redacted(found[0]), nil
}

func validate(w postgres.Webhook) error {
	// A bad name is not quoted, since it may be a URL in the wrong place.
	if !plainName.MatchString(w.Name) {
		return errors.New("its name takes up to 100 letters, digits and ._-, and starts with a letter or digit")
	}
	if !catalog.IsRefPattern(w.Refs) {
		return errors.New("its pattern of refs takes up to 200 letters, digits, ._-/ and *")
	}
	for _, kind := range w.Kinds {
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("there is no event %.20q: the kinds are %s", kind, strings.Join(kinds, ", "))
		}
	}
	if err := webhook.CheckURL(w.URL); err != nil {
		return err
	}
	_, err := webhook.Secret(w.Secret)
	return err
}

// List returns every webhook, by name.
func (s *Service) List(ctx context.Context, caller catalog.Caller) ([]client.Webhook, error) {
	if err := caller.RequireAdmin(subscribing); err != nil {
		return nil, err
	}
	rows, err := s.db.Webhooks(ctx, "")
	all := make([]client.Webhook, len(rows))
	for i, row := range rows {
		all[i] = redacted(row)
	}
	return all, err
}

// Delete removes a webhook, and returns it as it last stood. Its pending events are dropped.
func (s *Service) Delete(ctx context.Context, caller catalog.Caller, name string) (client.Webhook, error) {
	if err := caller.RequireAdmin(subscribing); err != nil {
		return client.Webhook{}, err
	}
	if !plainName.MatchString(name) {
		return client.Webhook{}, catalog.Errorf(catalog.NoSuchRule, "no webhook has such a name")
	}
	event := audit.Event(caller, "delete", "webhook "+name, "pending events dropped: ")
	deleted, err := s.db.DeleteWebhook(ctx, name, event)
	if errors.Is(err, postgres.ErrNotFound) {
		return client.Webhook{}, errNoWebhook(name)
	}
	return redacted(deleted), err
}

func errNoWebhook(name string) error {
	return catalog.Errorf(catalog.NoSuchRule, "there is no webhook %q", name)
}

// redacted cuts the URL to its scheme and host.
func redacted(w postgres.WebhookStatus) client.Webhook {
	return client.Webhook{
		Name: w.Name, Host: webhook.Host(w.URL), Secret: w.Secret, Refs: w.Refs, Events: w.Kinds,
		CreatedAt: w.CreatedAt, Pending: w.Pending, OldestPending: w.OldestPending, Failures: w.Failures,
		LastError: w.LastError, DeliveredAt: w.DeliveredAt,
	}
}

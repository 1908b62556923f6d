package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// NewWebhook subscribes a URL to events.
type NewWebhook struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Secret is the NAME in the server's variable TARN_SECRET_NAME, whose value signs the requests.
	Secret string `json:"secret"`
	// Refs is a pattern in which * is any text. Empty means all.
	Refs string `json:"refs,omitempty"`
	// Events holds some of commit, merge, reset and tag. Empty means all.
	Events []string `json:"events,omitempty"`
}

// Webhook is a subscription with the state of its queue.
type Webhook struct {
	Name string `json:"name"`
	// Host is the URL's scheme and host. The rest can be a secret, and is never returned.
	Host          string     `json:"host"`
	Secret        string     `json:"secret"`
	Refs          string     `json:"refs"`
	Events        []string   `json:"events"`
	CreatedAt     time.Time  `json:"created_at"`
	Pending       int64      `json:"pending"`
	OldestPending *time.Time `json:"oldest_pending,omitempty"`
	// Failures counts the attempts since the last delivery, and LastError is the newest one's.
	Failures    int        `json:"failures"`
	LastError   string     `json:"last_error,omitempty"`
	DeliveredAt *time.Time `json:"delivered_at,omitempty"`
}

// WebhookList holds every webhook.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks"`
}

// AddWebhook adds a webhook, or replaces the one with its name and keeps that one's queue.
func (c *Client) AddWebhook(ctx context.Context, request NewWebhook) (Webhook, error) {
	return post[Webhook](ctx, c, "webhooks", request)
}

// Webhooks returns every webhook.
func (c *Client) Webhooks(ctx context.Context) ([]Webhook, error) {
	list, err := get[WebhookList](ctx, c, "webhooks", nil)
	return list.Webhooks, err
}

// DeleteWebhook drops a webhook's pending events, and returns it as it last stood.
func (c *Client) DeleteWebhook(ctx context.Context, name string) (Webhook, error) {
	return call[Webhook](ctx, c, http.MethodDelete, "webhooks/"+url.PathEscape(name), nil, nil)
}

package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// NewWebhook subscribes a URL to events.
type NewWebhook struct {
	Name   string   `json:"name"`
	URL    string   `json:"url"`
	Secret string   `json:"secret" doc:"The NAME in the server's variable TARN_SECRET_NAME, whose value signs the requests."`
	Refs   string   `json:"refs,omitempty" doc:"A pattern in which * is any text. The default is all refs."`
	Events []string `json:"events,omitempty" enum:"commit,merge,reset,tag" doc:"The default is all."`
}

// Webhook is a subscription with the state of its queue.
type Webhook struct {
	Name          string     `json:"name"`
	Host          string     `json:"host" doc:"The URL's scheme and host. The rest is never returned."`
	Secret        string     `json:"secret" doc:"The secret's name."`
	Refs          string     `json:"refs"`
	Events        []string   `json:"events"`
	CreatedAt     time.Time  `json:"created_at"`
	Pending       int64      `json:"pending"`
	OldestPending *time.Time `json:"oldest_pending,omitempty"`
	Failures      int        `json:"failures" doc:"The attempts since the last delivery."`
	LastError     string     `json:"last_error,omitempty" doc:"Why the newest of those failed."`
	DeliveredAt   *time.Time `json:"delivered_at,omitempty"`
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

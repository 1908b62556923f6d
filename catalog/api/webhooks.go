package api

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/events"
)

func presentWebhook(w events.Status) client.Webhook {
	return client.Webhook{
		Name: w.Name, Host: w.URL, Secret: w.Secret, Refs: w.Refs, Events: w.Kinds, CreatedAt: w.CreatedAt,
		Pending: w.Pending, OldestPending: w.OldestPending, Failures: w.Failures,
		LastError: w.LastError, DeliveredAt: w.DeliveredAt,
	}
}

func (d *door) addWebhook(r *request, body client.NewWebhook) (client.Webhook, error) {
	added, err := d.Webhooks.Add(r.ctx, r.caller, events.Webhook{
		Name: body.Name, URL: body.URL, Secret: body.Secret, Refs: body.Refs, Kinds: body.Events,
	})
	return presentWebhook(added), err
}

func (d *door) listWebhooks(r *request, _ nothing) (client.WebhookList, error) {
	webhooks, err := d.Webhooks.List(r.ctx, r.caller)
	return client.WebhookList{Webhooks: present.Each(webhooks, presentWebhook)}, err
}

func (d *door) deleteWebhook(r *request, in byName) (client.Webhook, error) {
	deleted, err := d.Webhooks.Delete(r.ctx, r.caller, in.Name)
	return presentWebhook(deleted), err
}

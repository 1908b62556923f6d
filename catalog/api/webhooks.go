package api

import "github.com/tarn-catalog/tarn/catalog/api/client"

func (d *door) addWebhook(r *request, body client.NewWebhook) (client.Webhook, error) {
	return d.Webhooks.Add(r.ctx, r.caller, body)
}

func (d *door) listWebhooks(r *request, _ nothing) (client.WebhookList, error) {
	webhooks, err := d.Webhooks.List(r.ctx, r.caller)
	return client.WebhookList{Webhooks: webhooks}, err
}

func (d *door) deleteWebhook(r *request, in ByName) (client.Webhook, error) {
	return d.Webhooks.Delete(r.ctx, r.caller, in.Name)
}

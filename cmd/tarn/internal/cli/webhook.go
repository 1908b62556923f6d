package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) webhookCommand() *cobra.Command {
	var request client.NewWebhook
	var kinds string
	add := simple(a, "add NAME", "Send events to a URL; given a name in use, change that webhook and keep its queue",
		"tarn webhook add publish --url https://ci.example.com/tarn --secret CI --refs main --events merge,tag",
		func(ctx context.Context, args []string) (client.Webhook, error) {
			request.Name = args[0]
			if kinds != "" {
				request.Events = strings.Split(kinds, ",")
			}
			return a.api.AddWebhook(ctx, request)
		}, a.out.Webhook)
	flags := add.Flags()
	flags.StringVar(&request.URL, "url", "", "post each event to `URL` (required)")
	flags.StringVar(&request.Secret, "secret", "", "sign with the server's variable TARN_SECRET_`NAME` (required)")
	flags.StringVar(&request.Refs, "refs", "", "only for the refs that match `PATTERN`, in which * is any text")
	flags.StringVar(&kinds, "events", "", "only these `KINDS`, comma-separated: commit, merge, reset, tag")
	_, _ = add.MarkFlagRequired("url"), add.MarkFlagRequired("secret") // they were just declared
	remove := simple(a, "delete NAME", "Delete a webhook, and drop its pending events", "tarn webhook delete publish",
		func(ctx context.Context, args []string) (client.Webhook, error) {
			if strings.Contains(args[0], "://") { // it would travel in a path, which proxies log
				return client.Webhook{}, usageError{errors.New("NAME is the webhook's name, not its URL")}
			}
			return a.api.DeleteWebhook(ctx, args[0])
		}, a.out.DeletedWebhook)
	list := simple(a, "list", "List the webhooks, with their pending events and last errors", "tarn webhook list",
		func(ctx context.Context, _ []string) ([]client.Webhook, error) { return a.api.Webhooks(ctx) },
		each(a, a.out.Webhook, "No webhooks."))
	return groupOf("webhook", "Tell other systems of commits, merges, resets and tags",
		a.withAuthor(add), list, a.withAuthor(remove))
}

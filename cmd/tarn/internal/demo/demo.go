// Package demo fills a new catalog with a made-up shop, through the same APIs as any client.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	author = "tarn-demo"
	// scratchLife clears the scratch branch away if a load is interrupted and never retried.
	scratchLife = time.Hour
)

// ErrNotNew means that Load has left the catalog alone.
var ErrNotNew = errors.New("this catalog has been written to, so it was left as it is")

// Tour is what a newcomer should try after Load, in order.
var Tour = []string{
	"tarn diff main dev --merge-base",
	"tarn table head shop.customers --at dev",
	"tarn merge dev --into main",
	"tarn log main --table shop.orders --oneline",
	"tarn revert main --on main",
}

// RowTour shows a merge of rows, and then a conflict and how to settle it.
var RowTour = []string{
	"tarn diff v1 prices --table shop.products --rows",
	"tarn merge names --into prices",
	"tarn merge sale --into prices",
	"tarn merge sale --into prices --prefer shop.products=source",
	"tarn diff v1 prices --table shop.products --rows",
}

// Load builds the demo on the server at url. The shop is written on a scratch branch and reaches main
// whole, so until then an interrupted load can be told from a user's work, and is started afresh.
func Load(ctx context.Context, url, warehouse string) error {
	store, err := files.Open(ctx, files.Config{Warehouse: warehouse})
	if err != nil {
		return err
	}
	transport := &http.Transport{} // with no proxy, since the server is this process
	defer transport.CloseIdleConnections()
	web := &http.Client{Transport: transport}
	api, err := client.New(client.Config{Server: url, Author: author, HTTPClient: web})
	if err != nil {
		return err
	}
	root, err := clearInterruptedLoad(ctx, api)
	if err != nil {
		return err
	}
	scratch := client.NewRef{
		Name: "demo-loading/" + rand.Text()[:8], From: root.ID, TTLSeconds: int64(scratchLife.Seconds()),
	}
	if _, err := api.CreateRef(ctx, client.Branch, scratch); err != nil {
		return err
	}
	shop := writer{web, url, scratch.Name, store}
	if err := shop.openShop(ctx); err != nil {
		return err
	}
	opened, err := api.Resolve(ctx, scratch.Name)
	if err != nil {
		return err
	}
	if err := shop.changeShop(ctx); err != nil {
		return err
	}
	for _, branch := range productBranches {
		if _, err := api.CreateRef(ctx, client.Branch, client.NewRef{Name: branch.name, From: opened.ID}); err != nil {
			return err
		}
		if err := (writer{web, url, branch.name, store}).updateProducts(ctx, branch.cells); err != nil {
			return err
		}
	}
	if err := publish(ctx, api, scratch.Name, root.ID, opened.ID); err != nil {
		return err
	}

	// main goes on ingesting, so that merging dev has to join the rows of both inside one table.
	return writer{web, url, "main", store}.appendOrders(ctx, time.May)
}

// publish gives dev the scratch branch's head, and the tag and main the earlier commit opened.
func publish(ctx context.Context, api *client.Client, scratch, root, opened string) error {
	if _, err := api.CreateRef(ctx, client.Branch, client.NewRef{Name: "dev", From: scratch}); err != nil {
		return err
	}
	tag := client.NewRef{Name: "v1", From: opened, Note: client.Note{Message: "The shop at the end of March"}}
	if _, err := api.CreateRef(ctx, client.Tag, tag); err != nil {
		return err
	}
	options := client.MergeOptions{Note: client.Note{Message: "Load the demo shop"}, ExpectedHead: root}
	request := client.MergeRequest{Source: opened, Target: "main", MergeOptions: options}
	if _, err := api.Merge(ctx, request); err != nil {
		return err
	}
	_, err := api.DeleteRef(ctx, client.Branch, scratch)
	return err
}

// clearInterruptedLoad returns the catalog's first commit, after deleting the refs of an earlier load.
// If anyone else has left a trace, it deletes nothing and returns ErrNotNew.
func clearInterruptedLoad(ctx context.Context, api *client.Client) (client.Commit, error) {
	root, err := api.Resolve(ctx, "main")
	if err != nil {
		return root, err
	}
	if len(root.Parents) > 0 {
		return root, ErrNotNew
	}
	var leftovers []client.Ref
	for _, kind := range []client.RefKind{client.Branch, client.Tag} {
		for ref, err := range api.Refs(ctx, kind) {
			switch {
			case err != nil:
				return root, err
			case ref.Name == "main":
			case ref.Author == author && (ref.Head.Author == author || ref.Head.ID == root.ID):
				leftovers = append(leftovers, ref)
			default:
				return root, ErrNotNew
			}
		}
	}
	for _, ref := range leftovers {
		if _, err := api.DeleteRef(ctx, ref.Kind, ref.Name); err != nil {
			return root, err
		}
	}
	return root, nil
}

package icebergrest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Replies spell a namespace as the request did, so that what is listed in sales@dev loads from dev.

type namespaceBody struct {
	Namespace  []string          `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

func (d *door) listNamespaces(r *request) error {
	var parent catalog.Name
	if text := r.QueryParam("parent"); text != "" {
		parent = strings.Split(text, levelSeparator)
	}
	names, next, err := d.page(r, catalog.Namespace, parent)
	if err != nil {
		return err
	}
	namespaces := make([][]string, len(names))
	for i, name := range names {
		namespaces[i] = parent.Child(name)
	}
	return r.JSON(http.StatusOK, map[string]any{"namespaces": namespaces, "next-page-token": next})
}

func (d *door) createNamespace(r *request) error {
	var body namespaceBody
	if err := r.decode(&body); err != nil {
		return err
	}
	if len(body.Namespace) == 0 {
		return errMissingField("namespace")
	}
	at, err := r.address(body.Namespace)
	if err != nil {
		return err
	}
	if err := d.Iceberg.CreateNamespace(r.ctx, r.caller, at, body.Properties); err != nil {
		return err
	}
	return d.sendNamespace(r, body.Namespace, at.Name, body.Properties)
}

func (d *door) loadNamespace(r *request) error {
	at, spelled, err := d.pathAddress(r)
	if err != nil {
		return err
	}
	entry, err := d.Iceberg.Get(r.ctx, r.caller, catalog.Namespace, at)
	if err != nil {
		return err
	}
	return d.sendNamespace(r, spelled, entry.Name, entry.Properties)
}

// sendNamespace always gives a location, because Trino cannot create a table without one.
func (d *door) sendNamespace(r *request, spelled []string, name catalog.Name, stored map[string]string) error {
	properties := map[string]string{}
	maps.Copy(properties, stored)
	properties[catalog.LocationProperty] = d.Iceberg.NamespaceLocation(name, stored)
	return r.JSON(http.StatusOK, namespaceBody{Namespace: spelled, Properties: properties})
}

func (d *door) updateNamespace(r *request) error {
	var body struct {
		Removals []string          `json:"removals"`
		Updates  map[string]string `json:"updates"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	at, _, err := d.pathAddress(r)
	if err != nil {
		return err
	}
	removals := slices.Compact(slices.Sorted(slices.Values(body.Removals)))
	for _, key := range removals {
		if _, both := body.Updates[key]; both {
			message := fmt.Sprintf("Invalid namespace update, cannot simultaneously set and remove keys: [%.300s]", key)
			return &protocolError{message, "UnprocessableEntityException", http.StatusUnprocessableEntity}
		}
	}
	missing, err := d.Iceberg.UpdateNamespace(r.ctx, r.caller, at, body.Updates, removals)
	if err != nil {
		return err
	}
	removed := slices.DeleteFunc(removals, func(key string) bool {
		_, isMissing := slices.BinarySearch(missing, key)
		return isMissing
	})
	return r.JSON(http.StatusOK, map[string][]string{
		"updated": append([]string{}, slices.Sorted(maps.Keys(body.Updates))...),
		"removed": append([]string{}, removed...),
		"missing": append([]string{}, missing...),
	})
}

package icebergrest

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

const levelSeparator = "\x1f"

// identifier is a table or view as the protocol names it.
type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

func (id *identifier) parts() []string { return append(slices.Clip(id.Namespace), id.Name) }

// address resolves a name as the client spelled it, with any @REV.
func (r *request) address(spelled []string) (catalog.Address, error) {
	name, rev, err := catalog.SplitRevision(spelled, r.revision)
	return catalog.Address{Revision: rev, Name: name}, err
}

func (r *request) addressOf(field string, id *identifier) (catalog.Address, error) {
	if id == nil {
		return catalog.Address{}, errMissingField(field)
	}
	return r.address(id.parts())
}

func (d *door) pathAddress(r *request) (at catalog.Address, spelled []string, err error) {
	spelled, err = d.pathName(r)
	if err == nil {
		at, err = r.address(spelled)
	}
	return at, spelled, err
}

// childAddress resolves a name from the body, in the namespace of the path.
func (d *door) childAddress(r *request, name string) (catalog.Address, error) {
	if name == "" {
		return catalog.Address{}, errMissingField("name")
	}
	namespace, err := d.pathName(r)
	if err != nil {
		return catalog.Address{}, err
	}
	return r.address(append(namespace, name))
}

// pathName returns the name in the path as the client spelled it.
//
// Java sends a space as + and a plus as %2B. Other Iceberg libraries send a space as %20, and some a
// plus as it is. From a client that does not say what it is, + is a space only where that finds
// something and the plus does not.
func (d *door) pathName(r *request) ([]string, error) {
	library := r.Request().Header.Get("X-Client-Version")
	if strings.HasPrefix(library, "Apache Iceberg") {
		return r.unescapeName(url.QueryUnescape)
	}
	literal, err := r.unescapeName(url.PathUnescape)
	if err != nil || library != "" || !strings.Contains(strings.Join(r.ParamValues(), ""), "+") {
		return literal, err
	}
	if found, err := d.names(r, literal); found || err != nil {
		return literal, err
	}
	spaced, err := r.unescapeName(url.QueryUnescape)
	if err != nil {
		return nil, err
	}
	if found, err := d.names(r, spaced); found || err != nil {
		return spaced, err
	}
	return literal, nil
}

func (r *request) unescapeName(unescape func(string) (string, error)) ([]string, error) {
	var parts []string
	for i, escaped := range r.ParamValues() {
		text, err := unescape(escaped)
		switch {
		case err != nil:
			return nil, catalog.Invalidf("invalid name in the path: %w", err)
		case i == 0:
			parts = strings.Split(text, levelSeparator)
		default:
			parts = append(parts, text)
		}
	}
	return parts, nil
}

// names reports whether a spelling of the path's name stands for something.
func (d *door) names(r *request, spelled []string) (bool, error) {
	at, err := r.address(spelled)
	if err != nil {
		return false, err
	}
	isNamespace := r.Param("name") == ""
	return d.Iceberg.Exists(r.ctx, r.caller, at, isNamespace)
}

func (d *door) pathEntry(r *request, kind catalog.Kind) (*catalog.Entry, error) {
	at, _, err := d.pathAddress(r)
	if err != nil {
		return nil, err
	}
	return d.Iceberg.Get(r.ctx, r.caller, kind, at)
}

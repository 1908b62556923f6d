package stack

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// REST speaks the Iceberg protocol by hand, on one revision. Names are dotted, as in sales.orders.
type REST struct {
	// Prefix is what /v1/config gave.
	Prefix string
	client *Client
}

// REST connects as an engine does that has the revision as its warehouse setting.
func (c *Client) REST(revision string) *REST {
	c.tb.Helper()
	var config struct{ Overrides struct{ Prefix string } }
	c.Do(http.MethodGet, "/iceberg/v1/config?warehouse="+url.QueryEscape(revision), nil).Into(&config)
	return &REST{Prefix: config.Overrides.Prefix, client: c}
}

// Try is Client.Try for a path below the prefix.
func (r *REST) Try(method, path string, body any, headers ...string) (Reply, error) {
	return r.client.Try(method, "/iceberg/v1/"+r.Prefix+path, body, headers...)
}

// Do is Client.Do for a path below the prefix.
func (r *REST) Do(method, path string, body any, headers ...string) Reply {
	r.client.tb.Helper()
	return r.client.Do(method, "/iceberg/v1/"+r.Prefix+path, body, headers...)
}

// NamespacePath returns a namespace's path below the prefix.
func NamespacePath(name string) string {
	return "/namespaces/" + url.PathEscape(strings.ReplaceAll(name, ".", "\x1f"))
}

// TablePath returns a table's path below the prefix.
func TablePath(name string) string {
	namespace, last := split(name)
	return NamespacePath(namespace) + "/tables/" + url.PathEscape(last)
}

// ViewPath returns a view's path below the prefix.
func ViewPath(name string) string {
	namespace, last := split(name)
	return NamespacePath(namespace) + "/views/" + url.PathEscape(last)
}

// Identifier names a table or view in a body.
func Identifier(name string) Object {
	namespace, last := split(name)
	return Object{"namespace": strings.Split(namespace, "."), "name": last}
}

func split(name string) (namespace, last string) {
	dot := strings.LastIndex(name, ".")
	return name[:dot], name[dot+1:]
}

// Schema returns the schema of the tables and views that REST creates: one column, id.
func Schema() Object {
	return Object{
		"type": "struct", "schema-id": 0,
		"fields": []Object{{"id": 1, "name": "id", "type": "long", "required": false}},
	}
}

// ViewVersion returns the first version of a view.
func ViewVersion(sql string, defaultNamespace ...string) Object {
	return Object{
		"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": Object{},
		"default-namespace": append([]string{}, defaultNamespace...),
		"representations":   []Object{{"type": "sql", "dialect": "spark", "sql": sql}},
	}
}

// CreateNamespace creates a namespace.
func (r *REST) CreateNamespace(name string) {
	r.client.tb.Helper()
	r.Do(http.MethodPost, "/namespaces", Object{"namespace": strings.Split(name, ".")}).OK()
}

// CreateTable creates an empty table. Properties are keys and values in turn.
func (r *REST) CreateTable(name string, properties ...string) (table Table) {
	r.client.tb.Helper()
	namespace, last := split(name)
	body := Object{"name": last, "schema": Schema(), "properties": pairs(properties)}
	r.Do(http.MethodPost, NamespacePath(namespace)+"/tables", body).Into(&table)
	return table
}

// CreateView creates a view.
func (r *REST) CreateView(name, sql string) {
	r.client.tb.Helper()
	namespace, last := split(name)
	body := Object{"name": last, "schema": Schema(), "view-version": ViewVersion(sql, strings.Split(namespace, ".")...)}
	r.Do(http.MethodPost, NamespacePath(namespace)+"/views", body).OK()
}

// Rename renames a table.
func (r *REST) Rename(from, to string) {
	r.client.tb.Helper()
	r.Do(http.MethodPost, "/tables/rename", Object{"source": Identifier(from), "destination": Identifier(to)}).OK()
}

// Drop drops a table.
func (r *REST) Drop(name string) {
	r.client.tb.Helper()
	r.Do(http.MethodDelete, TablePath(name), nil).OK()
}

// Update commits updates to a table, with no requirement.
func (r *REST) Update(name string, updates ...Object) Reply {
	r.client.tb.Helper()
	return r.Do(http.MethodPost, TablePath(name), Commit{Updates: updates})
}

// TryLoad loads a table.
func (r *REST) TryLoad(name string) (table Table, err error) {
	reply, err := r.Try(http.MethodGet, TablePath(name), nil)
	if err == nil {
		err = reply.Err()
	}
	if err == nil {
		err = json.Unmarshal(reply.Body, &table)
	}
	return table, err
}

// Load loads a table.
func (r *REST) Load(name string) (table Table) {
	r.client.tb.Helper()
	r.Do(http.MethodGet, TablePath(name), nil).Into(&table)
	return table
}

func pairs(keysAndValues []string) map[string]string {
	values := map[string]string{}
	for i := 0; i < len(keysAndValues); i += 2 {
		values[keysAndValues[i]] = keysAndValues[i+1]
	}
	return values
}

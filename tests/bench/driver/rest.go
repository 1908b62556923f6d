package driver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const schema = `{"type":"struct","schema-id":0,"fields":[` +
	`{"id":1,"name":"id","type":"long","required":true},{"id":2,"name":"customer","type":"long","required":false},` +
	`{"id":3,"name":"placed","type":"timestamptz","required":false},{"id":4,"name":"status","type":"string","required":false},` +
	`{"id":5,"name":"total","type":"decimal(12, 2)","required":false},{"id":6,"name":"currency","type":"string","required":false},` +
	`{"id":7,"name":"shipped","type":"date","required":false},{"id":8,"name":"note","type":"string","required":false}]}`

// restClient is one connection to an Iceberg REST catalog.
type restClient struct {
	socket
	// headers go with every request, and tables is the path of the namespace's tables.
	headers, tables string
	request         []byte
	reply           bytes.Buffer
}

type restClients []*restClient

// connectREST spreads n clients over the target's URLs, and makes the namespace exist.
func connectREST(target Target, namespace string, n int) (clients restClients, err error) {
	if len(target.REST) == 0 {
		return nil, errors.New("it needs the URL of an Iceberg REST catalog")
	}
	var servers []*restClient
	for _, base := range target.REST {
		server, err := configure(base, target, namespace)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	for i := range n {
		server := servers[i%len(servers)]
		clients = append(clients, &restClient{socket: socket{address: server.address}, headers: server.headers, tables: server.tables})
	}
	return clients, nil
}

func configure(base string, target Target, namespace string) (*restClient, error) {
	parsed, err := url.Parse(base)
	if err != nil || parsed.Scheme != "http" {
		return nil, fmt.Errorf("%q is not an http:// URL", base)
	}
	c := &restClient{headers: "Host: " + parsed.Host + "\r\n"}
	c.address = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "80"))
	defer c.close()
	if target.Token != "" {
		c.headers += "Authorization: Bearer " + target.Token + "\r\n"
	}
	root, query := strings.TrimSuffix(parsed.EscapedPath(), "/")+"/v1", ""
	if target.Warehouse != "" {
		query = "?warehouse=" + url.QueryEscape(target.Warehouse)
	}
	reply, err := c.get(root + "/config" + query)
	if err != nil {
		return nil, err
	}
	var config struct{ Defaults, Overrides struct{ Prefix string } }
	if err := json.Unmarshal(reply, &config); err != nil {
		return nil, fmt.Errorf("the catalog's config: %w", err)
	}
	if prefix := cmp.Or(config.Overrides.Prefix, config.Defaults.Prefix); prefix != "" {
		root += "/" + prefix
	}
	path := root + "/namespaces/" + url.PathEscape(namespace)
	c.tables = path + "/tables"
	if _, err = c.get(path); err != nil {
		_, err = c.post(root+"/namespaces", fmt.Appendf(nil, `{"namespace":[%q],"properties":{}}`, namespace))
	}
	return c, err
}

func (clients restClients) close() {
	for _, c := range clients {
		c.close()
	}
}

func (c *restClient) get(path string) ([]byte, error) {
	c.start("GET ", path)
	c.request = append(c.request, "\r\n"...)
	return c.send()
}

func (c *restClient) post(path string, body []byte) ([]byte, error) {
	c.start("POST ", path)
	c.request = fmt.Appendf(c.request, "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	return c.send()
}

func (c *restClient) start(method, path string) {
	c.request = c.request[:0]
	for _, part := range [...]string{method, path, " HTTP/1.1\r\n", c.headers} {
		c.request = append(c.request, part...)
	}
}

// send returns the body of a 200, which is valid until the next call.
func (c *restClient) send() ([]byte, error) {
	var status int
	var last bool
	err := c.exchange(c.request, func() error {
		response, err := http.ReadResponse(c.input, nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		status, last = response.StatusCode, response.Close
		c.reply.Reset()
		_, err = c.reply.ReadFrom(response.Body)
		return err
	})
	if last {
		c.close()
	}
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("status %d: %.300s", status, c.reply.Bytes())
	}
	return c.reply.Bytes(), err
}

// create makes an empty table, with its name as a property too, by which a reply can be told from another's.
func (c *restClient) create(name string) (*table, error) {
	reply, err := c.post(c.tables, fmt.Appendf(nil, `{"name":%q,"schema":%s,"stage-create":false,"partition-spec":{"spec-id":0,"fields":[]},`+
		`"write-order":{"order-id":0,"fields":[]},"properties":{"format-version":"2","bench-name":%[1]q}}`, name, schema))
	if err != nil {
		return nil, fmt.Errorf("creating %s: %w", name, err)
	}
	var created struct{ Metadata struct{ Location string } }
	err = json.Unmarshal(reply, &created)
	return &table{path: c.tables + "/" + name, location: strings.TrimSuffix(created.Metadata.Location, "/tarn.empty")}, err
}

// member finds a string or number in JSON without parsing it, by the first use of a key, which has its quotes.
func member(document []byte, key string) []byte {
	_, rest, _ := bytes.Cut(document, []byte(key))
	rest = bytes.TrimLeft(rest, ": \n\"")
	return rest[:max(0, bytes.IndexAny(rest, "\",} \n"))]
}

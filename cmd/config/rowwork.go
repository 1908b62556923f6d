package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/trino"
)

// RowWork says how many rows the server compares itself, and which Trino merges more.
type RowWork struct {
	// MaxRowBytes is zero for the default.
	MaxRowBytes int64
	// TrinoURL is empty if there is none.
	TrinoURL, TrinoCatalog, TrinoUser, TrinoSecret, TrinoPrincipal string
}

func (r *RowWork) settings() []setting {
	return []setting{
		{name: "max-compare-size", size: &r.MaxRowBytes,
			usage: "read at most `SIZE` of one table's data files to merge, diff or blame rows (default 32GiB)"},
		{name: "trino-url", text: &r.TrinoURL, usage: "past that size, merge rows on the Trino at `URL`"},
		{name: "trino-catalog", text: &r.TrinoCatalog,
			usage: "the `NAME` of that Trino's Iceberg catalog which points at this server"},
		{name: "trino-user", text: &r.TrinoUser, usage: "query that Trino as `USER` (default tarn)"},
		{name: "trino-secret", text: &r.TrinoSecret,
			usage: "take that user's password from the variable TARN_SECRET_`NAME`"},
		{name: "trino-principal", text: &r.TrinoPrincipal,
			usage: "with --auth, the `PRINCIPAL` whose token that catalog has"},
	}
}

// TrinoServer has no URL if no Trino was given.
func (r *RowWork) TrinoServer() trino.Server {
	user := cmp.Or(r.TrinoUser, "tarn")
	return trino.Server{URL: strings.TrimRight(r.TrinoURL, "/"), User: user, Secret: r.TrinoSecret}
}

func (c *Config) checkTrino() error {
	if c.TrinoURL == "" {
		if cmp.Or(c.TrinoCatalog, c.TrinoUser, c.TrinoSecret, c.TrinoPrincipal) != "" {
			return errors.New("the other trino settings need trino-url")
		}
		return nil
	}
	address, err := url.Parse(c.TrinoURL)
	switch {
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "":
		return errors.New("trino-url must be an http or https URL")
	case address.User != nil:
		return errors.New("trino-url must have no user or password, which have settings of their own")
	case c.TrinoCatalog == "":
		return errors.New("trino-url needs trino-catalog, the Iceberg catalog there that points at this server")
	case c.Auth && c.TrinoPrincipal == "":
		return errors.New("with auth, trino-url needs trino-principal, the principal whose token that catalog has")
	case c.TrinoSecret == "":
		return nil
	case address.Scheme != "https":
		return errors.New("trino-secret needs an https URL: Trino takes no password without TLS")
	}
	if err := trino.CheckSecret(c.TrinoSecret); err != nil {
		return fmt.Errorf("trino-secret: %w", err)
	}
	return nil
}

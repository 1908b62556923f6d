package api

import (
	"net/http"

	"github.com/tarn-catalog/tarn/catalog/api/internal/ui"
)

// NewUI returns the handler for the web UI, which is at / and below /ui. It acts only through own, the handler of
// NewHandler. metastore is the thrift:// address that it shows for Hive tables, or empty.
func NewUI(own http.Handler, metastore string) http.Handler { return ui.New(own, metastore) }

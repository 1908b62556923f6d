// Package server wires the storage, the catalog and the doors into one server. It may import any
// of them, and config.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	headerTimeout = 10 * time.Second
	// requestTimeout bounds the arrival of a request with its body, not the work on it.
	requestTimeout = 2 * time.Minute
	idleTimeout    = 2 * time.Minute
	// drainTimeout outlasts the longest wait for the database.
	drainTimeout   = time.Minute
	maxHeaderBytes = 128 << 10
)

// Info describes a running server.
type Info struct {
	// URL is the address that was bound. LocalURL reaches it from this machine, and differs only if
	// URL stands for every interface.
	URL, LocalURL string
	Warehouse     string
	Thrift        []ThriftInfo
}

// ThriftInfo describes a listener for the Hive Metastore API.
type ThriftInfo struct {
	URI      string
	Revision versioning.Revision
}

// Hooks are called by Run, in this order.
type Hooks struct {
	// Prepare runs once the APIs answer, while /readyz still says no. Its error stops the server.
	Prepare func(context.Context, Info) error
	Ready   func(Info)
}

// Run serves until ctx ends, then finishes the requests in flight and stops the private database.
func Run(ctx context.Context, settings config.Config, log *slog.Logger, hooks Hooks) (err error) {
	if settings.DataDir != "" {
		lock, err := lockDataDir(settings.DataDir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	webTLS, thriftTLS, err := loadTLS(settings.Access)
	if err != nil {
		return err
	}
	listener, info, err := listen(ctx, settings, webTLS)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer listener.Close()

	thrift, err := listenThrift(ctx, settings, thriftTLS, log)
	for _, listener := range thrift {
		defer listener.Close()
		info.Thrift = append(info.Thrift, ThriftInfo{"thrift://" + listener.Addr().String(), listener.binding.Revision})
	}
	if err != nil {
		return unlessStopped(ctx, err)
	}

	var held resources
	defer func() { err = errors.Join(err, held.close()) }()
	if err := held.open(ctx, settings, log); err != nil {
		return unlessStopped(ctx, err)
	}
	b := held.backend
	info.Warehouse = b.files.Warehouse()

	go debug.FreeOSMemory() // libraries leave much garbage as they start
	var ready atomic.Bool
	metrics := newMetrics(b)
	server := &http.Server{
		Handler:           newRouter(b, info, metrics, &ready, settings.Insecure || settings.Auth),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	metastore := b.NewMetastore(hms.Limits{}, metrics.observeCall)
	for _, listener := range thrift {
		go metastore.Serve(listener, listener.binding)
	}
	defer drain(server, metastore, log)

	if err := hooks.Prepare(ctx, info); err != nil {
		return unlessStopped(ctx, err)
	}
	if settings.Auth && webTLS == nil && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("tokens reach this server in the clear, unless a proxy in front of it serves TLS", "address", info.URL)
	}
	if settings.Insecure && !settings.Auth {
		log.Warn("running with --insecure: anyone who reaches this address can read and change the catalog",
			"address", info.URL)
	}
	ready.Store(true)
	hooks.Ready(info)
	select {
	case <-ctx.Done():
		log.Info("stopping")
		return nil
	case <-held.died:
		return unlessStopped(ctx,
			errors.New("the private database has stopped, and so does Tarn; start it again to recover"))
	case err := <-failed:
		return fmt.Errorf("accept connections: %w", err)
	}
}

// unlessStopped drops an error that a request to stop has caused.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // stopping on request is a success
	}
	return err
}

func drain(server *http.Server, metastore *hms.Server, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	calls := make(chan error)
	go func() { calls <- metastore.Shutdown(ctx) }()
	if err := errors.Join(server.Shutdown(ctx), <-calls); err != nil {
		log.Warn("cutting off the requests that are still running", "error", errors.Join(err, server.Close()))
	}
}

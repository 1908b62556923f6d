// Package server wires the storage, the catalog and the doors into one HTTP server. It may import any
// of them, and config.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/cmd/tarn/internal/config"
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
	listener, info, err := listen(ctx, settings)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer listener.Close()

	var b backend
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.open(ctx, settings, log); err != nil {
		return unlessStopped(ctx, err)
	}
	info.Warehouse = b.files.Warehouse()

	var ready atomic.Bool
	server := &http.Server{
		Handler:           newRouter(&b, &ready, settings.Insecure, log),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer drain(server, log)

	if err := hooks.Prepare(ctx, info); err != nil {
		return unlessStopped(ctx, err)
	}
	if settings.Insecure {
		log.Warn("running with --insecure: anyone who reaches this address can read and change the catalog", "address", info.URL)
	}
	ready.Store(true)
	hooks.Ready(info)
	select {
	case <-ctx.Done():
		log.Info("stopping")
		return nil
	case <-b.died:
		return unlessStopped(ctx, errors.New("the private database has stopped, and so does Tarn; start it again to recover"))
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

func listen(ctx context.Context, settings config.Config) (net.Listener, Info, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return nil, Info{}, fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if !settings.Insecure && !bound.IP.IsLoopback() {
		return nil, Info{}, errors.Join(fmt.Errorf("%s resolves to %s, which is not a loopback address", settings.Listen, bound.IP), listener.Close())
	}
	urlOf := func(host string) string { return "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)) }
	host, _, _ := net.SplitHostPort(settings.Listen) // Listen has accepted it
	info := Info{URL: urlOf(cmp.Or(host, "0.0.0.0")), LocalURL: urlOf(host)}
	if bound.IP.IsUnspecified() {
		info.LocalURL = urlOf("127.0.0.1")
	}
	return listener, info, nil
}

func drain(server *http.Server, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		log.Warn("cutting off the requests that are still running", "error", errors.Join(err, server.Close()))
	}
}

package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"syscall"

	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/hms"
)

// bind listens on the address that a flag gave, with TLS unless secure is nil.
func bind(ctx context.Context, address, flag string, insecure bool, secure *tls.Config) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	if bound := listener.Addr().(*net.TCPAddr); !insecure && !bound.IP.IsLoopback() {
		err := fmt.Errorf("%s resolves to %s, which is not a loopback address", address, bound.IP)
		return nil, errors.Join(err, listener.Close())
	}
	if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

func listen(ctx context.Context, settings config.Config, secure *tls.Config) (net.Listener, Info, error) {
	listener, err := bind(ctx, settings.Listen, "--listen", settings.Insecure || settings.Auth, secure)
	if err != nil {
		return nil, Info{}, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	scheme := "http://"
	if secure != nil {
		scheme = "https://"
	}
	urlOf := func(host string) string { return scheme + net.JoinHostPort(host, strconv.Itoa(bound.Port)) }
	host, _, _ := net.SplitHostPort(settings.Listen) // Listen has accepted it
	info := Info{URL: urlOf(cmp.Or(host, "0.0.0.0")), LocalURL: urlOf(host)}
	if bound.IP.IsUnspecified() {
		info.LocalURL = urlOf("127.0.0.1")
	}
	return listener, info, nil
}

type thriftListener struct {
	net.Listener
	binding hms.Binding
}

// listenThrift returns the listeners that it has bound even if it fails, for the caller to close.
func listenThrift(
	ctx context.Context, settings config.Config, secure *tls.Config, log *slog.Logger,
) (listeners []thriftListener, err error) {
	wanted, err := settings.Thrift()
	if err != nil {
		return nil, err
	}
	for _, want := range wanted {
		listener, err := bind(ctx, want.Address, "--hms-listen", settings.Insecure || want.IsAuthenticated, secure)
		switch {
		case want.IsDefault && errors.Is(err, syscall.EADDRINUSE):
			log.Warn("not serving the Hive Metastore API", "error", err)
		case err != nil:
			return listeners, err
		default:
			binding := hms.Binding{Revision: want.Revision, Principal: want.Principal}
			listeners = append(listeners, thriftListener{listener, binding})
		}
	}
	return listeners, nil
}

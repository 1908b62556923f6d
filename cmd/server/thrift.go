package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"syscall"

	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/versioning"
)

// ThriftInfo describes a listener for the Hive Metastore API.
type ThriftInfo struct {
	URI      string
	Revision versioning.Revision
}

type thriftListener struct {
	net.Listener
	binding hms.Binding
}

type thriftListeners []thriftListener

// listenThrift must be followed by close, even if it fails.
func listenThrift(
	ctx context.Context, settings config.Config, secure *tls.Config, log *slog.Logger,
) (listeners thriftListeners, err error) {
	wanted, err := settings.Thrift()
	if err != nil {
		return nil, err
	}
	for _, want := range wanted {
		listener, err := bind(ctx, want.Address, "--hms-listen", settings.Insecure || want.IsAuthenticated)
		switch {
		case want.IsDefault && errors.Is(err, syscall.EADDRINUSE):
			log.Warn("not serving the Hive Metastore API", "error", err)
		case err != nil:
			return listeners, err
		default:
			if secure != nil {
				listener = tls.NewListener(listener, secure)
			}
			binding := hms.Binding{Revision: want.Revision, Principal: want.Principal}
			listeners = append(listeners, thriftListener{listener, binding})
		}
	}
	return listeners, nil
}

func (listeners thriftListeners) close() {
	for _, listener := range listeners {
		_ = listener.Close() // it has been, if it was served
	}
}

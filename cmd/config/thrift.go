package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/versioning"
)

const defaultHMSListen = "127.0.0.1:9083"

// ThriftListener is an address on which to serve the Hive Metastore API.
type ThriftListener struct {
	Address string
	// Revision is what clients get unless they name another.
	Revision versioning.Revision
	// Principal is who its clients act as. Without one, their certificates say.
	Principal string
	// IsAuthenticated means that clients must show a certificate.
	IsAuthenticated bool
	// IsDefault means that nobody asked for it, so the server can do without it.
	IsDefault bool
}

// Thrift returns the listeners that HMSListen asks for.
func (c *Config) Thrift() (listeners []ThriftListener, err error) {
	switch {
	case len(c.HMSListen) == 1 && strings.EqualFold(c.HMSListen[0], "off"),
		len(c.HMSListen) == 0 && c.Auth && c.HMSClientCA == "":
		return nil, nil
	case len(c.HMSListen) == 0 && strings.HasSuffix(c.Listen, ":0"):
		// Whoever asks for any free port runs several servers.
		return []ThriftListener{{Address: "127.0.0.1:0", IsDefault: true}}, nil
	case len(c.HMSListen) == 0:
		return []ThriftListener{{Address: defaultHMSListen, IsDefault: true}}, nil
	}
	for _, text := range c.HMSListen {
		listener := ThriftListener{Address: text, IsAuthenticated: c.HMSClientCA != ""}
		revision, address, bound := strings.Cut(text, "=")
		if bound {
			listener.Address = strings.TrimSpace(address)
		}
		var hasPrincipal bool
		if !strings.Contains(listener.Address, "://") {
			listener.Address, listener.Principal, hasPrincipal = strings.Cut(listener.Address, "/")
		}
		err = c.checkListen(listener.Address, listener.IsAuthenticated)
		switch {
		case strings.Contains(text, ","):
			err = fmt.Errorf("%q has a comma: for several listeners, repeat the flag, or write a list in the file",
				text)
		case errors.Is(err, errNotHostPort):
			err = fmt.Errorf("cannot listen on %q: expected [BRANCH=]HOST:PORT, "+
				"such as %s or dev=127.0.0.1:9084, or off alone", text, defaultHMSListen)
		case err == nil && hasPrincipal && !c.Auth:
			err = fmt.Errorf("%q names a principal, which needs auth", text)
		case err == nil && hasPrincipal && access.CheckPrincipal(listener.Principal) != nil:
			err = access.CheckPrincipal(listener.Principal)
		case err == nil && c.Auth && !hasPrincipal && !listener.IsAuthenticated:
			err = fmt.Errorf("Thrift has no login, so with auth %q needs a principal, as in %[1]s/etl, "+
				"or hms-client-ca", text) //nolint:staticcheck // a name
		case err == nil && bound:
			listener.Revision, err = versioning.ParseRevision(strings.TrimSpace(revision))
		}
		if err != nil {
			return nil, fmt.Errorf("hms-listen: %w", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

package config

import (
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/versioning"
)

const defaultHMSListen = "127.0.0.1:9083"

// ThriftListener is an address on which to serve the Hive Metastore API.
type ThriftListener struct {
	Address string
	// Revision is what clients get unless they name another.
	Revision versioning.Revision
	// IsDefault means that nobody asked for it, so the server can do without it.
	IsDefault bool
}

// Thrift returns the listeners that HMSListen asks for.
func (c *Config) Thrift() (listeners []ThriftListener, err error) {
	switch {
	case len(c.HMSListen) == 1 && strings.EqualFold(c.HMSListen[0], "off"):
		return nil, nil
	case len(c.HMSListen) == 0 && strings.HasSuffix(c.Listen, ":0"):
		// Whoever asks for any free port runs several servers.
		return []ThriftListener{{Address: "127.0.0.1:0", IsDefault: true}}, nil
	case len(c.HMSListen) == 0:
		return []ThriftListener{{Address: defaultHMSListen, IsDefault: true}}, nil
	}
	for _, text := range c.HMSListen {
		listener := ThriftListener{Address: text}
		if revision, address, bound := strings.Cut(text, "="); bound {
			listener.Address = strings.TrimSpace(address)
			listener.Revision, err = versioning.ParseRevision(strings.TrimSpace(revision))
		}
		if err == nil {
			err = c.checkListen(listener.Address)
		}
		if err != nil {
			return nil, fmt.Errorf("hms-listen: %w", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

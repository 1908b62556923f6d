package files

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	localScheme       = "file"
	maxLocationLength = 4096
)

var schemePrefix = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9+.-]*:/|(?i:file):)`)

// address is a parsed location. As in Iceberg and Hadoop the path is raw: %, ?
// and # are characters like any other, which is why net/url has no part in this.
type address struct {
	scheme    string // in lower case
	authority string
	path      string
}

func (a address) String() string { return a.scheme + "://" + a.authority + a.path }

// IsLocal reports whether location is an absolute path or has the file scheme.
// It does not say that the location is valid or allowed.
func IsLocal(location string) bool {
	scheme, _ := cutScheme(location)
	return scheme == localScheme || strings.HasPrefix(location, "/")
}

// HasVanished reports whether a local file that the store has read is gone, or out of reach. It costs one system
// call, and is false on an object store.
func HasVanished(location string) bool {
	at, err := parseLocation(location)
	return err != nil || at.scheme == localScheme && unix.Access(at.path, unix.F_OK) != nil
}

func cutScheme(location string) (scheme, rest string) {
	if !schemePrefix.MatchString(location) {
		return "", location
	}
	scheme, rest, _ = strings.Cut(location, ":")
	return strings.ToLower(scheme), rest
}

func parseLocation(location string) (address, error) {
	if len(location) > maxLocationLength {
		return address{}, badLocation("it is longer than %d bytes", maxLocationLength)
	}
	if strings.ContainsRune(location, 0) {
		return address{}, badLocation("it holds a NUL character")
	}
	var at address
	at.scheme, at.path = cutScheme(location)
	if at.scheme == "" {
		at.scheme = localScheme
	}
	if rest, ok := strings.CutPrefix(at.path, "//"); ok {
		at.authority, _, _ = strings.Cut(rest, "/")
		at.path = rest[len(at.authority):]
	}
	if at.scheme != localScheme {
		return at, nil
	}
	if at.authority != "" {
		return address{}, badLocation("it names the host %q; write file:///path, with three slashes", at.authority)
	}
	if !strings.HasPrefix(at.path, "/") {
		return address{}, badLocation("it is neither an absolute path nor a URI such as file:///path")
	}
	return at, nil
}

// parseRoot reads a root from the configuration, where a path may be relative.
func parseRoot(root string) (address, error) {
	if scheme, _ := cutScheme(root); scheme == "" && root != "" {
		var err error
		root, err = filepath.Abs(root)
		if err != nil {
			return address{}, err
		}
	}
	at, err := parseLocation(root)
	switch {
	case err != nil:
	case at.scheme == localScheme:
		at.path = filepath.Clean(at.path)
	case services[at.scheme] != 0:
		at.path = strings.TrimRight(at.path, "/")
	default:
		err = badLocation("%s", unsupported(at.scheme))
	}
	return at, err
}

func badLocation(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadLocation, fmt.Sprintf(format, args...))
}

func unsupported(scheme string) string {
	return fmt.Sprintf("the scheme %q is not supported: use file, s3, gs or abfss", scheme)
}

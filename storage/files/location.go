package files

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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
func parseRoot(root string) (at address, err error) {
	if scheme, _ := cutScheme(root); scheme == "" && root != "" {
		root, err = filepath.Abs(root)
		if err != nil {
			return address{}, err
		}
	}
	at, err = parseLocation(root)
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

// Relative returns the path of location below folder, which is empty if they are the same. It goes by
// the text alone: all schemes of one store are alike, and trailing and doubled slashes don't count.
// It is not ok if location is outside, or if either is malformed or has a . or .. segment.
func Relative(folder, location string) (name string, ok bool) {
	outerStore, outer, outerOK := segments(folder)
	innerStore, inner, innerOK := segments(location)
	if !outerOK || !innerOK || outerStore != innerStore || len(inner) < len(outer) ||
		!slices.Equal(outer, inner[:len(outer)]) {
		return "", false
	}
	return strings.Join(inner[len(outer):], "/"), true
}

// Contains reports whether location is folder, or lies in it. See Relative.
func Contains(folder, location string) bool {
	_, within := Relative(folder, location)
	return within
}

// Standard spells a location with the scheme that every engine knows: s3 for s3a and s3n, and file with
// three slashes. It changes nothing else.
func Standard(location string) string {
	if strings.HasPrefix(location, "s3://") || strings.HasPrefix(location, "file:///") {
		return location
	}
	at, err := parseLocation(location)
	if err != nil {
		return location
	}
	if services[at.scheme] == amazonS3 {
		at.scheme = "s3"
	}
	return at.String()
}

// segments returns the zero bucketID for the local disk.
func segments(location string) (in bucketID, parts []string, ok bool) {
	at, err := parseLocation(location)
	if err != nil {
		return in, nil, false
	}
	if at.scheme != localScheme {
		top, err := parseObject(address{scheme: at.scheme, authority: at.authority})
		in = top.bucketID
		if err != nil || in.service == 0 {
			return in, nil, false
		}
	}
	parts = strings.FieldsFunc(at.path, func(r rune) bool { return r == '/' })
	return in, parts, !slices.Contains(parts, ".") && !slices.Contains(parts, "..")
}

// Canonical returns a text that is equal for the spellings of one place, and has a slash before each segment.
// Unlike Relative it resolves . and .., by the text alone. It is not ok if location is malformed.
func Canonical(location string) (text string, ok bool) {
	in, parts, _ := segments(location)
	if parts == nil {
		return "", false
	}
	text = strings.TrimSuffix(path.Clean("/"+strings.Join(parts, "/")), "/")
	if in.service != 0 {
		text = strconv.Itoa(int(in.service)) + ":" + in.name + "@" + in.account + "." + in.domain + text
	}
	return text, true
}

type service int

const (
	amazonS3 service = iota + 1
	googleStorage
	azureStorage
)

const maxKeyLength = 1024

var (
	services = map[string]service{
		"s3": amazonS3, "s3a": amazonS3, "s3n": amazonS3, "gs": googleStorage,
		"abfs": azureStorage, "abfss": azureStorage, "wasb": azureStorage, "wasbs": azureStorage,
	}
	bucketName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	azureAuthority = regexp.MustCompile(`^([a-z0-9][a-z0-9-]*)@([a-z0-9]+)\.(?:dfs|blob)\.([a-z0-9.-]+)$`)
)

// bucketID is equal for every spelling of one bucket.
type bucketID struct {
	service         service
	name            string
	account, domain string // on Azure
}

// object is a parsed location in an object store. Its key has no slash at either end.
type object struct {
	bucketID
	key string
}

func (o object) contains(other object) bool {
	return o.bucketID == other.bucketID && (o.key == "" || strings.HasPrefix(other.key+"/", o.key+"/"))
}

func parseObject(at address) (object, error) {
	id := bucketID{service: services[at.scheme], name: at.authority}
	if id.service == azureStorage {
		parts := azureAuthority.FindStringSubmatch(at.authority)
		if parts == nil {
			return object{}, badLocation(
				"write %s://container@account.dfs.core.windows.net/path, with those names in lower case", at.scheme)
		}
		id.name, id.account, id.domain = parts[1], parts[2], parts[3]
	} else if !bucketName.MatchString(id.name) {
		return object{}, badLocation(
			"write %s://bucket/path; the endpoint and credentials come from environment variables", at.scheme)
	}
	key := strings.TrimPrefix(strings.TrimSuffix(at.path, "/"), "/")
	if strings.Contains(at.path, "//") {
		return object{}, badLocation("it holds //, which some engines and stores read as /")
	}
	return object{id, key}, checkKey(id.service, key)
}

// checkKey refuses keys that a store, a proxy or an engine could take for another key.
func checkKey(in service, key string) error {
	switch {
	case len(key) > maxKeyLength:
		return badLocation("its key is longer than %d bytes", maxKeyLength)
	case !utf8.ValidString(key):
		return badLocation("it is not valid UTF-8")
	case strings.ContainsFunc(key, unicode.IsControl) || strings.Contains(key, `\`):
		return badLocation("it holds a control character or a backslash")
	}
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "." || segment == ".." {
			return badLocation("it has a %s segment, which engines and stores read differently", segment)
		}
		if in == azureStorage && strings.HasSuffix(segment, ".") {
			return badLocation("a segment ends with a dot, which Azure may drop")
		}
	}
	return nil
}

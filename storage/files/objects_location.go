package files

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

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

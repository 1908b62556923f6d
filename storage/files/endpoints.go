package files

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Endpoints says how to reach the object stores that hold the roots. It never holds a secret. A URL is
// empty for a store's public service, and all fields of a store are empty if no root is in it.
type Endpoints struct {
	// S3URL takes the bucket in the path, not in the host name.
	S3URL    string
	S3Region string
	GCSURL   string
	// AzureAccount is the account that AzureURL serves or, without one, that of the first root in Azure.
	AzureAccount string
	// AzureDomain follows "account.dfs." in that account's locations.
	AzureDomain string
	AzureURL    string
}

// parseEndpoint splits a URL into what anyone may know and its query, and drops a user and password.
// Its error does not repeat the URL.
func parseEndpoint(setting, text string) (public, query string, err error) {
	u, err := url.Parse(text)
	// An @ after the host is the end of a password that holds a /, ? or #.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return "", "", fmt.Errorf("%s must be a URL such as https://host:port", setting)
	}
	return u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/"), u.RawQuery, nil
}

var (
	urlWithSecrets   = regexp.MustCompile(`(https?://)(?:[^\s"/]*@)?([^\s"?]*)(?:\?[^\s"]*)?`)
	locationPassword = regexp.MustCompile(`^([^/]*//)[^/:@]*:[^@]*@`)
	locationToken    = regexp.MustCompile(`(?i)\?.*(?:sig|signature|secret|key|token)=.*`)
)

// withoutSecrets keeps only the text of an SDK's error, less the users and queries of its URLs.
func withoutSecrets(err error) error {
	return errors.New(urlWithSecrets.ReplaceAllString(err.Error(), "$1$2"))
}

// printable hides credentials that someone has put in a location.
func printable(location string) string {
	if len(location) > maxLocationLength {
		return fmt.Sprintf("%.200s...", printable(location[:maxLocationLength]))
	}
	if IsLocal(location) {
		return location
	}
	return locationToken.ReplaceAllString(locationPassword.ReplaceAllString(location, "$1***@"), "?***")
}

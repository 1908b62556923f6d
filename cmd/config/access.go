package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
)

// Access says how callers are authenticated.
type Access struct {
	Auth bool
	// AdminTokenFile is where the first token goes. NewAdminToken makes one even if there have been others.
	AdminTokenFile string
	NewAdminToken  bool

	TLSCert, TLSKey, HMSClientCA                             string
	OIDCIssuer, OIDCAudience, OIDCNameClaim, OIDCGroupsClaim string
	VendRole                                                 string
}

func (a *Access) settings() []setting {
	return []setting{
		{name: "auth", toggle: &a.Auth, usage: "make every caller prove who it is, and hold it to its roles"},
		{name: "admin-token-file", text: &a.AdminTokenFile, isPath: true,
			usage: "write the first admin's token to `FILE` (default: admin-token in the data directory)"},
		{name: "new-admin-token", toggle: &a.NewAdminToken, usage: "write another such token, as when all are lost"},
		{name: "tls-cert", text: &a.TLSCert, isPath: true,
			usage: "serve TLS on every listener, with the PEM certificates in `FILE`"},
		{name: "tls-key", text: &a.TLSKey, isPath: true, usage: "take its private key from `FILE`"},
		{name: "hms-client-ca", text: &a.HMSClientCA, isPath: true,
			usage: "make Thrift clients show a certificate that one in `FILE` has signed"},
		{name: "oidc-issuer", text: &a.OIDCIssuer, usage: "also take bearer tokens of the OIDC provider at `URL`"},
		{name: "oidc-audience", text: &a.OIDCAudience, usage: "take only those for `AUDIENCE`"},
		{name: "oidc-name-claim", text: &a.OIDCNameClaim, usage: "name its users by `CLAIM` (default sub)"},
		{name: "oidc-groups-claim", text: &a.OIDCGroupsClaim, usage: "find their groups in `CLAIM` (default groups)"},
		{name: "vend-role", text: &a.VendRole,
			usage: "give Iceberg clients S3 credentials for one table, by assuming the role `ARN`"},
	}
}

// checkAccess refuses a setting that would do nothing, as its user would believe in a guard that is not there.
func (c *Config) checkAccess() error {
	for _, s := range c.Access.settings() {
		isGiven := s.text != nil && *s.text != "" || s.toggle != nil && *s.toggle
		if isGiven && !c.Auth && !slices.Contains([]string{"tls-cert", "tls-key", "vend-role"}, s.name) {
			return fmt.Errorf("%s needs auth", s.name)
		}
	}
	if c.Auth && c.AdminTokenFile == "" && c.DataDir != "" {
		c.AdminTokenFile = filepath.Join(c.DataDir, "admin-token")
	}
	issuer, err := url.Parse(c.OIDCIssuer)
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls-cert and tls-key go together")
	case c.HMSClientCA != "" && c.TLSCert == "":
		return errors.New("hms-client-ca needs tls-cert")
	case (c.OIDCIssuer == "") != (c.OIDCAudience == "") ||
		c.OIDCIssuer == "" && c.OIDCNameClaim+c.OIDCGroupsClaim != "":
		return errors.New("OIDC needs both oidc-issuer and oidc-audience")
	case c.OIDCIssuer != "" && (err != nil || issuer.User != nil ||
		issuer.Scheme != "https" && (issuer.Scheme != "http" || !IsLoopback(issuer.Hostname()))):
		return errors.New("oidc-issuer must be an https URL, with no password")
	case c.Demo && (c.Auth || c.TLSCert != ""):
		return errors.New("demo works with neither auth nor TLS: load it first, and then start again with those")
	}
	return nil
}

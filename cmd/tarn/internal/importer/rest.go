package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	maxReplyBytes = 512 << 20
	attempts      = 4
)

// RESTConfig says how to reach an Iceberg REST catalog. Only URI is required.
type RESTConfig struct {
	URI, Warehouse string
	// Token is a bearer token.
	Token string
	// Credential is an OAuth client's ID:SECRET. OAuthURL defaults to the catalog's own token endpoint.
	Credential, OAuthURL, Scope string
}

// REST reads one Iceberg REST catalog.
type REST struct {
	config RESTConfig
	http   *http.Client
	// tokens is nil for a catalog that needs no authentication.
	tokens oauth2.TokenSource
	secret string

	// These come from /v1/config.
	base, separator string
	endpoints       []string
}

// NewREST checks config. It sends nothing.
func NewREST(ctx context.Context, config RESTConfig) (*REST, error) {
	config.URI = strings.TrimRight(config.URI, "/")
	uri, err := url.Parse(config.URI)
	if err != nil || uri.Scheme != "http" && uri.Scheme != "https" || uri.Host == "" ||
		uri.User != nil || strings.ContainsAny(config.URI, "?#") {
		return nil, errors.New(
			"invalid URI: expected one such as https://catalog.example.com/api/catalog, with no password and no query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = parallelRequests
	r := &REST{config: config, http: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		// A redirect could carry the credentials to a host that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	id, secret, complete := strings.Cut(config.Credential, ":")
	switch {
	case config.Token != "" && config.Credential != "":
		return nil, errors.New("give the source a token or a credential, not both")
	case strings.ContainsFunc(config.Token, unicode.IsControl):
		return nil, errors.New("the source's token cannot hold control characters")
	case config.Token != "":
		r.tokens, r.secret = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: config.Token}), config.Token
	case config.Credential != "" && (!complete || secret == ""):
		return nil, errors.New("the source's credential must be ID:SECRET")
	case config.Credential != "":
		oauth := clientcredentials.Config{
			ClientID: id, ClientSecret: secret, Scopes: strings.Fields(config.Scope),
			AuthStyle: oauth2.AuthStyleInParams,
			TokenURL:  cmp.Or(config.OAuthURL, config.URI+"/v1/oauth/tokens"),
		}
		r.tokens, r.secret = oauth.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, r.http)), secret
	}
	return r, nil
}

// Name says which catalog this is, and holds no secret.
func (r *REST) Name() string {
	if r.config.Warehouse == "" {
		return r.config.URI
	}
	return fmt.Sprintf("%s (warehouse %s)", r.config.URI, r.config.Warehouse)
}

// connect ignores an override of the URI, for the reason that redirects are not followed.
func (r *REST) connect(ctx context.Context) error {
	var reply struct {
		Defaults, Overrides map[string]any
		Endpoints           []string
	}
	query := url.Values{}
	if r.config.Warehouse != "" {
		query.Set("warehouse", r.config.Warehouse)
	}
	r.base = r.config.URI + "/v1"
	if err := r.get(ctx, "/config", query, &reply); err != nil {
		return fmt.Errorf("%s/config: %w", r.base, err)
	}
	setting := func(key string) string {
		text, _ := cmp.Or(reply.Overrides[key], reply.Defaults[key]).(string)
		return text
	}
	// Both come escaped already.
	r.base = strings.TrimRight(r.base+"/"+strings.Trim(setting("prefix"), "/"), "/")
	r.separator, r.endpoints = cmp.Or(setting("namespace-separator"), "%1F"), reply.Endpoints
	return nil
}

// escape spells a space and a plus in the only way that all servers read alike.
func escape(part string) string { return strings.ReplaceAll(url.QueryEscape(part), "+", "%20") }

func (r *REST) escapeNamespace(namespace []string) string {
	parts := make([]string, len(namespace))
	for i, part := range namespace {
		parts[i] = escape(part)
	}
	return strings.Join(parts, r.separator)
}

// refusal is an error that the source gave about one request. Any other error ends the import.
type refusal struct {
	status  int
	message string
}

func (e *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the source answered %d %s: %.300s",
		e.status, http.StatusText(e.status), e.message), ": ")
}

func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, refused.status)
}

// get waits for a busy source a few times.
func (r *REST) get(ctx context.Context, path string, query url.Values, into any) error {
	target := strings.TrimSuffix(r.base+path+"?"+strings.ReplaceAll(query.Encode(), "+", "%20"), "?")
	for attempt := 1; ; attempt++ {
		err := r.getOnce(ctx, target, into)
		if !hasStatus(err, http.StatusTooManyRequests, http.StatusBadGateway,
			http.StatusServiceUnavailable, http.StatusGatewayTimeout) {
			return err
		}
		if attempt == attempts {
			return outage(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(firstBackoff << (2 * (attempt - 1))):
		}
	}
}

func (r *REST) getOnce(ctx context.Context, target string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	token := &oauth2.Token{}
	if r.tokens != nil {
		token, err = r.tokens.Token()
		if err != nil {
			return fmt.Errorf("cannot get an OAuth token: %.500s", r.redact(err.Error(), ""))
		}
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return outage(err)
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode == http.StatusOK {
		if err := body.Decode(into); err != nil {
			return fmt.Errorf("the reply is not that of an Iceberg REST catalog: %w", err)
		}
		return nil
	}
	var reply struct{ Error struct{ Message string } }
	_ = body.Decode(&reply) // a proxy's page has no message, and the status says enough
	refused := &refusal{response.StatusCode, r.redact(reply.Error.Message, token.AccessToken)}
	if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s; check --source-token or --source-credential", refused.Error())
	}
	return refused
}

// redact takes the secrets out of text from the source, which may echo them.
func (r *REST) redact(text, token string) string {
	for _, secret := range []string{token, r.secret, url.QueryEscape(r.secret)} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "xxxxx")
		}
	}
	return text
}

package access

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/tarn-catalog/tarn/catalog"
)

const (
	// No token's principal has a colon, so no provider can pass a user off as one.
	oidcPrefix  = "oidc:"
	groupPrefix = "group:"

	providerTimeout = 10 * time.Second
	// discoveryPause spares a provider that is away.
	discoveryPause = 5 * time.Second
)

// OIDC says whose bearer tokens to take besides Tarn's own. An empty Issuer means nobody's.
type OIDC struct {
	Issuer, Audience string
	// NameClaim and GroupsClaim are sub and groups by default.
	NameClaim, GroupsClaim string
}

// verifier asks the provider when it is first needed, so that the server starts while that is away.
type verifier struct {
	OIDC
	mu      sync.Mutex
	found   *oidc.IDTokenVerifier
	failure error
	askedAt time.Time
}

func (v *verifier) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.found != nil || time.Since(v.askedAt) < discoveryPause {
		return v.found, v.failure
	}
	ctx = oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Timeout: providerTimeout})
	provider, err := oidc.NewProvider(ctx, v.Issuer)
	v.askedAt, v.failure = time.Now(), nil
	if err != nil {
		v.failure = catalog.Errorf(catalog.Unavailable, "cannot reach the OIDC provider: %w", err)
	} else {
		v.found = provider.Verifier(&oidc.Config{ClientID: v.Audience})
	}
	return v.found, v.failure
}

func (v *verifier) verify(ctx context.Context, secret string) (name string, groups []string, err error) {
	checker, err := v.discover(ctx)
	if err != nil {
		return "", nil, err
	}
	token, err := checker.Verify(ctx, secret)
	var claims map[string]any
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return "", nil, catalog.Errorf(catalog.Unauthenticated, "the token has expired")
	}
	if err != nil || token.Claims(&claims) != nil { // the library's error may quote the token
		return "", nil, catalog.Errorf(catalog.Unauthenticated,
			"the token is not one that %s has signed for the audience %s", v.Issuer, v.Audience)
	}
	claim := cmp.Or(v.NameClaim, "sub")
	name, _ = claims[claim].(string)
	isUnverified := claims["email_verified"] == false || claims["email_verified"] == "false"
	if checkMember(oidcPrefix+name, oidcPrefix) != nil || claim == "email" && isUnverified {
		return "", nil, catalog.Errorf(catalog.Unauthenticated, "the token has no usable claim %s", claim)
	}
	given := claims[cmp.Or(v.GroupsClaim, "groups")]
	listed, isList := given.([]any)
	if !isList { // some providers send a single group bare
		listed = []any{given}
	}
	for _, group := range listed {
		if group, ok := group.(string); ok {
			groups = append(groups, group)
		}
	}
	return oidcPrefix + name, groups, nil
}

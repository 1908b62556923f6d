package access

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Authenticate returns the caller of a request that has an Authorization header, which may be empty.
func (s *Service) Authenticate(ctx context.Context, header string) (catalog.Caller, error) {
	if !s.config.Required {
		return catalog.Unrestricted(""), nil
	}
	scheme, secret, _ := strings.Cut(header, " ")
	secret = strings.TrimSpace(secret)
	switch {
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		return catalog.Caller{}, catalog.Errorf(catalog.Unauthenticated, "this server needs a bearer token")
	case strings.HasPrefix(secret, tokenPrefix) || s.config.OIDC.Issuer == "":
		token, err := s.liveToken(ctx, secret)
		if err != nil {
			return catalog.Caller{}, err
		}
		return s.as(ctx, token.Principal)
	}
	name, groups, err := s.verifier.verify(ctx, secret)
	if err != nil {
		return catalog.Caller{}, err
	}
	return s.as(ctx, name, groups...)
}

// ActAs returns the caller of a request that a listener or a client's certificate has given a principal.
func (s *Service) ActAs(ctx context.Context, principal string) (catalog.Caller, error) {
	if !s.config.Required {
		return catalog.Unrestricted(""), nil
	}
	if CheckPrincipal(principal) != nil {
		return catalog.Caller{}, catalog.Errorf(catalog.Unauthenticated,
			"this connection has no principal: %.120q cannot be the name of one", principal)
	}
	return s.as(ctx, principal)
}

func (s *Service) as(ctx context.Context, name string, groups ...string) (catalog.Caller, error) {
	current, err := s.rules(ctx)
	if err != nil {
		return catalog.Caller{}, err
	}
	principal := &catalog.Principal{Name: name, Grants: slices.Clip(current.grants[name])}
	for _, group := range groups {
		principal.Grants = append(principal.Grants, current.grants[groupPrefix+group]...)
	}
	return catalog.Caller{Principal: principal}, nil
}

// Resume returns the caller for work that a principal has left to the server. It has the grants that the
// principal's own roles give now, and none of its groups, which only a token can vouch for.
func (s *Service) Resume(ctx context.Context, principal string) (catalog.Caller, error) {
	if !s.config.Required {
		return catalog.Unrestricted(principal), nil
	}
	return s.as(ctx, principal)
}

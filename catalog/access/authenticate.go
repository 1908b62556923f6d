package access

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Authenticate returns the context of a request that has an Authorization header, which may be empty.
func (s *Service) Authenticate(ctx context.Context, header string) (context.Context, error) {
	if !s.config.Required {
		return catalog.WithoutAuthentication(ctx), nil
	}
	scheme, secret, _ := strings.Cut(header, " ")
	switch secret = strings.TrimSpace(secret); {
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		return ctx, catalog.Errorf(catalog.Unauthenticated, "this server needs a bearer token")
	case strings.HasPrefix(secret, tokenPrefix) || s.config.OIDC.Issuer == "":
		token, err := s.liveToken(ctx, secret)
		if err != nil {
			return ctx, err
		}
		return s.as(ctx, token.Principal)
	}
	name, groups, err := s.verifier.verify(ctx, secret)
	if err != nil {
		return ctx, err
	}
	return s.as(ctx, name, groups...)
}

// ActAs returns the context of a request that a listener or a client's certificate has given a principal.
func (s *Service) ActAs(ctx context.Context, principal string) (context.Context, error) {
	if !s.config.Required {
		return catalog.WithoutAuthentication(ctx), nil
	} else if CheckPrincipal(principal) != nil {
		return ctx, catalog.Errorf(catalog.Unauthenticated, "this connection has no principal: %.120q cannot be the name of one", principal)
	}
	return s.as(ctx, principal)
}

func (s *Service) as(ctx context.Context, name string, groups ...string) (context.Context, error) {
	current, err := s.rules(ctx)
	if err != nil {
		return ctx, err
	}
	principal := &catalog.Principal{Name: name, Grants: slices.Clip(current.grants[name])}
	for _, group := range groups {
		principal.Grants = append(principal.Grants, current.grants[groupPrefix+group]...)
	}
	return catalog.WithPrincipal(ctx, principal), nil
}

package access

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
)

// Protection is a catalog.Protection as people write it. Its JSON is the stored format.
type Protection struct {
	Refs   string      `json:"refs"`
	Exempt []Exemption `json:"exempt"`
}

// Exemption lets a principal write some namespaces of a protected branch directly.
type Exemption struct {
	Principal  string `json:"principal"`
	Namespaces string `json:"namespaces"`
}

func (p Protection) parse() (catalog.Protection, error) {
	parsed := catalog.Protection{Refs: p.Refs}
	for _, exemption := range p.Exempt {
		namespace, err := parseNamespaces(exemption.Namespaces)
		if err == nil {
			err = checkMember(exemption.Principal, oidcPrefix)
		}
		if err != nil {
			return parsed, err
		}
		parsed.Exempt = append(parsed.Exempt, catalog.Exemption{Principal: exemption.Principal, Namespace: namespace})
	}
	return parsed, checkRefPattern(p.Refs)
}

func (r *rules) addProtection(protection Protection) error {
	parsed, err := protection.parse()
	r.protections, r.enforced = append(r.protections, protection), append(r.enforced, parsed)
	return err
}

// Protections returns every protection. Of one that the caller may not replace, it has only the caller's exemptions.
func (s *Service) Protections(ctx context.Context, caller catalog.Caller) ([]Protection, error) {
	current, err := s.rules(ctx)
	if err != nil {
		return nil, err
	}
	isAnothers := func(e Exemption) bool { return caller.Principal == nil || e.Principal != caller.Author() }
	var shown []Protection
	for _, protection := range current.protections {
		protection.Exempt = slices.Clone(protection.Exempt) // the rules are shared between requests
		if caller.RequireRefAdmin(protection.Refs) != nil {
			protection.Exempt = slices.DeleteFunc(protection.Exempt, isAnothers)
		}
		shown = append(shown, protection)
	}
	return shown, nil
}

// Protect adds a protection, or replaces the one with its pattern.
func (s *Service) Protect(ctx context.Context, caller catalog.Caller, protection Protection) error {
	if _, err := protection.parse(); err != nil {
		return err
	}
	if err := caller.RequireRefAdmin(protection.Refs); err != nil {
		return err
	}
	if len(protection.Exempt) > 0 && !s.config.Required {
		return catalog.Invalidf(
			"an exemption names a principal, and this server has no authentication: start it with --auth")
	}
	for ref, err := range s.catalog.Refs(ctx, caller, "", "") {
		if err != nil {
			return err
		}
		if !ref.ExpiresAt.IsZero() && catalog.MatchPattern(protection.Refs, ref.Name) {
			return catalog.Invalidf("%s has a time to live, at whose end it would be deleted all the same: "+
				"make it again without one", ref.Name)
		}
	}
	return s.change(ctx, caller, protectionKind, func(*rules) (string, any, error) {
		return strings.ToLower(protection.Refs), protection, nil
	})
}

// Unprotect removes the protection with a pattern, and returns it.
func (s *Service) Unprotect(
	ctx context.Context, caller catalog.Caller, pattern string,
) (removed Protection, err error) {
	if err := caller.RequireRefAdmin(pattern); err != nil {
		return removed, err
	}
	err = s.change(ctx, caller, protectionKind, func(current *rules) (string, any, error) {
		hasPattern := func(p Protection) bool { return strings.EqualFold(p.Refs, pattern) }
		i := slices.IndexFunc(current.protections, hasPattern)
		if i < 0 {
			return "", nil, catalog.Errorf(catalog.NoSuchRule, "no protection has the pattern %.220q", pattern)
		}
		removed = current.protections[i]
		return strings.ToLower(removed.Refs), nil, nil
	})
	return removed, err
}

package access

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

const maxMemberBytes = 300

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,99}$`)

// Role gives its members some grants. Its JSON is the stored format.
type Role struct {
	Name string `json:"name"`
	// Members are principals, oidc:NAME for a user of the OIDC provider, and group:NAME for its groups.
	Members []string `json:"members"`
	Grants  []Grant  `json:"grants"`
}

// Grant is a catalog.Grant as people write it.
type Grant struct {
	Right      string `json:"right"`
	Refs       string `json:"refs"`
	Namespaces string `json:"namespaces"`
}

func (g Grant) String() string {
	return g.Right + " on the namespaces " + g.Namespaces + " of the refs " + g.Refs
}

func checkName(what, name string) error {
	if err := checkNoSecret(name); err != nil {
		return err
	}
	if !plainName.MatchString(name) {
		return catalog.Invalidf("invalid %s %.120q: it takes up to 100 letters, digits and ._@-", what, name)
	}
	return nil
}

// CheckPrincipal refuses a name that no token or listener can have.
func CheckPrincipal(name string) error { return checkName("principal", name) }

func checkMember(member string, prefixes ...string) error {
	for _, prefix := range prefixes {
		rest, ok := strings.CutPrefix(member, prefix)
		if ok && rest != "" && len(rest) <= maxMemberBytes && !strings.ContainsFunc(rest, unicode.IsControl) {
			return checkNoSecret(rest)
		}
	}
	return CheckPrincipal(member)
}

func checkRefPattern(pattern string) error {
	if !catalog.IsRefPattern(pattern) {
		return catalog.Invalidf("invalid pattern of refs %.220q: it takes letters, digits, ._-/ and *", pattern)
	}
	return nil
}

func parseNamespaces(pattern string) (catalog.Name, error) {
	if strings.Contains(pattern, ",") && !strings.ContainsAny(pattern, "`\"") {
		return nil, catalog.Invalidf("invalid pattern of namespaces %.300q: give one pattern at a time, "+
			"or put a name that has a comma in backticks", pattern)
	}
	name, revision, err := catalog.ParseName(pattern, versioning.Revision{})
	if err != nil || revision != (versioning.Revision{}) {
		return nil, catalog.Invalidf(
			"invalid pattern of namespaces %.300q: expected a name such as sales, team_* or sales.eu",
			pattern)
	}
	return name, nil
}

func (r Role) parse() (grants []catalog.Grant, err error) {
	if err := checkName("role", r.Name); err != nil {
		return nil, err
	}
	for _, member := range r.Members {
		if err := checkMember(member, oidcPrefix, groupPrefix); err != nil {
			return nil, err
		}
	}
	for _, given := range r.Grants {
		grant := catalog.Grant{Refs: given.Refs}
		grant.Right, err = catalog.ParseRight(given.Right)
		if err == nil {
			err = checkRefPattern(given.Refs)
		}
		if err == nil {
			grant.Namespace, err = parseNamespaces(given.Namespaces)
		}
		if err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func (r *rules) addRole(role Role) error {
	grants, err := role.parse()
	for _, member := range role.Members {
		r.grants[member] = append(r.grants[member], grants...)
	}
	r.roles = append(r.roles, role)
	return err
}

// Roles returns every role, by name. Do not change them.
func (s *Service) Roles(ctx context.Context, caller catalog.Caller) ([]Role, error) {
	if err := caller.RequireAdmin("list roles"); err != nil {
		return nil, err
	}
	current, err := s.rules(ctx)
	if err != nil {
		return nil, err
	}
	return current.roles, nil
}

// RoleChange adds to a role and takes from it. It makes the role if there is none.
type RoleChange struct {
	AddMembers, RemoveMembers []string
	AddGrants, RemoveGrants   []Grant
}

// ChangeRole returns the role as it then is.
func (s *Service) ChangeRole(
	ctx context.Context, caller catalog.Caller, name string, change RoleChange,
) (role Role, err error) {
	if err := caller.RequireAdmin("change roles"); err != nil {
		return role, err
	}
	if err := checkNoSecret(strings.Join(change.RemoveMembers, " ")); err != nil {
		return role, err
	}
	err = s.change(ctx, caller, roleKind, func(current *rules) (_ string, _ any, err error) {
		role = Role{Name: name}
		if i := slices.IndexFunc(current.roles, func(r Role) bool { return r.Name == name }); i >= 0 {
			role = current.roles[i]
		}
		role.Members, err = edited(role.Members, change.AddMembers, change.RemoveMembers)
		if err == nil {
			role.Grants, err = edited(role.Grants, change.AddGrants, change.RemoveGrants)
		}
		if err == nil {
			_, err = role.parse()
		}
		return name, role, err
	})
	return role, err
}

// edited refuses to remove what is not there: a misspelt name must not pass for a revocation.
func edited[T comparable](items, added, removed []T) ([]T, error) {
	items = append([]T{}, items...)
	for _, item := range removed {
		if !slices.Contains(items, item) {
			return nil, catalog.Errorf(catalog.NoSuchRule, "the role does not have %v", item)
		}
		items = slices.DeleteFunc(items, func(other T) bool { return other == item })
	}
	for _, item := range added {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items, nil
}

// DeleteRole returns the role as it was.
func (s *Service) DeleteRole(ctx context.Context, caller catalog.Caller, name string) (role Role, err error) {
	if err := caller.RequireAdmin("delete roles"); err != nil {
		return role, err
	}
	err = s.change(ctx, caller, roleKind, func(current *rules) (string, any, error) {
		i := slices.IndexFunc(current.roles, func(r Role) bool { return r.Name == name })
		if i < 0 {
			return "", nil, catalog.Errorf(catalog.NoSuchRule, "there is no role %.120q", name)
		}
		role = current.roles[i]
		return name, nil, nil
	})
	return role, err
}

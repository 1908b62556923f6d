package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const descriptionPath = "/api/v1/openapi.json"

const callerKey = "caller"

// authenticate comes before every route but the description.
func (d *door) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() == descriptionPath {
			return next(c)
		}
		caller, err := d.Access.Authenticate(c.Request().Context(), c.Request().Header.Get(echo.HeaderAuthorization))
		if err != nil {
			return err
		}
		c.Set(callerKey, caller)
		return next(c)
	}
}

func (d *door) identity(r *request) (client.Identity, error) {
	p := cmp.Or(r.caller.Principal, &catalog.Principal{})
	return client.Identity{Principal: p.Name, Grants: each(p.Grants, func(g catalog.Grant) client.Grant {
		return client.Grant{Right: g.Right.String(), Refs: g.Refs, Namespaces: g.Namespace.String()}
	})}, nil
}

func presentRole(role access.Role) client.Role {
	return client.Role{Name: role.Name, Members: role.Members, Grants: each(role.Grants, func(g access.Grant) client.Grant { return client.Grant(g) })}
}

func (d *door) listRoles(r *request) (client.RoleList, error) {
	roles, err := d.Access.Roles(r.ctx, r.caller)
	return client.RoleList{Roles: each(roles, presentRole)}, err
}

func (d *door) changeRole(r *request) (client.Role, error) {
	var body client.RoleChange
	if err := r.decode(&body); err != nil {
		return client.Role{}, err
	}
	grant := func(g client.Grant) access.Grant { return access.Grant(g) }
	role, err := d.Access.ChangeRole(r.ctx, r.caller, r.refName(), access.RoleChange{
		AddMembers: body.AddMembers, RemoveMembers: body.RemoveMembers, AddGrants: each(body.AddGrants, grant), RemoveGrants: each(body.RemoveGrants, grant),
	})
	return presentRole(role), err
}

func (d *door) deleteRole(r *request) (client.Role, error) {
	role, err := d.Access.DeleteRole(r.ctx, r.caller, r.refName())
	return presentRole(role), err
}

func presentToken(t access.Token) client.Token {
	return client.Token{ID: t.ID, Principal: t.Principal, Comment: t.Comment, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, RevokedAt: t.RevokedAt}
}

func (d *door) createToken(r *request) (client.Token, error) {
	var body client.NewToken
	if err := r.decode(&body); err != nil {
		return client.Token{}, err
	} else if body.TTLSeconds < 0 || body.TTLSeconds > maxTTLSeconds {
		return client.Token{}, errBadTTL
	}
	token, secret, err := d.Access.CreateToken(r.ctx, r.caller, body.Principal, body.Comment, time.Duration(body.TTLSeconds)*time.Second)
	created := presentToken(token)
	created.Secret = secret
	r.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return created, err
}

func (d *door) listTokens(r *request) (client.TokenList, error) {
	tokens, err := d.Access.Tokens(r.ctx, r.caller)
	return client.TokenList{Tokens: each(tokens, presentToken)}, err
}

func (d *door) revokeToken(r *request) (client.Token, error) {
	if err := d.Access.RevokeToken(r.ctx, r.caller, r.Param("id")); err != nil {
		return client.Token{}, err
	}
	list, err := d.listTokens(r)
	if i := slices.IndexFunc(list.Tokens, func(t client.Token) bool { return t.ID == r.Param("id") }); i >= 0 {
		return list.Tokens[i], nil
	}
	return client.Token{ID: r.Param("id")}, err // one that OAuth2 has issued is in no list
}

func presentProtection(p access.Protection) client.Protection {
	return client.Protection{Refs: p.Refs, Exempt: each(p.Exempt, func(e access.Exemption) client.Exemption { return client.Exemption(e) })}
}

func (d *door) listProtections(r *request) (client.ProtectionList, error) {
	protections, err := d.Access.Protections(r.ctx)
	return client.ProtectionList{Protections: each(protections, presentProtection)}, err
}

func (d *door) protect(r *request) (body client.Protection, err error) {
	if err := r.decode(&body); err != nil {
		return body, err
	}
	exempt := each(body.Exempt, func(e client.Exemption) access.Exemption { return access.Exemption(e) })
	return body, d.Access.Protect(r.ctx, r.caller, access.Protection{Refs: body.Refs, Exempt: exempt})
}

func (d *door) unprotect(r *request) (client.Protection, error) {
	removed, err := d.Access.Unprotect(r.ctx, r.caller, r.QueryParam("refs"))
	return presentProtection(removed), err
}

func (d *door) audit(r *request) (page client.AuditPage, err error) {
	at, size, err := r.page()
	if err != nil {
		return page, err
	} else if at.Before.IsZero() {
		at.Before = time.Now().AddDate(1, 0, 0) // whatever another server's clock says
	}
	events, err := d.Access.Audit(r.ctx, r.caller, at.Before, size)
	page.Events = each(events, func(e access.Event) client.AuditEvent {
		return client.AuditEvent{Time: e.At, Actor: e.Actor, Action: e.Action, Subject: e.Subject, Detail: e.Detail}
	})
	if len(events) >= size {
		page.NextPageToken = position{Before: events[len(events)-1].At}.token()
	}
	return page, err
}

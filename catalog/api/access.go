package api

import (
	"cmp"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// ByName names a role or a webhook.
type ByName struct {
	Name string `path:"name"`
}

// byID names a token or a run of the checks.
type byID struct {
	ID string `path:"id"`
}

func (d *door) identity(r *request, _ nothing) (client.Identity, error) {
	p := cmp.Or(r.caller.Principal, &catalog.Principal{})
	return client.Identity{Principal: p.Name, Grants: each(p.Grants, func(g catalog.Grant) client.Grant {
		return client.Grant{Right: g.Right.String(), Refs: g.Refs, Namespaces: g.Namespace.String()}
	})}, nil
}

func presentRole(role access.Role) client.Role {
	grants := each(role.Grants, func(g access.Grant) client.Grant { return client.Grant(g) })
	return client.Role{Name: role.Name, Members: role.Members, Grants: grants}
}

func (d *door) listRoles(r *request, _ nothing) (client.RoleList, error) {
	roles, err := d.Access.Roles(r.ctx, r.caller)
	return client.RoleList{Roles: each(roles, presentRole)}, err
}

type roleChange struct {
	ByName
	Body client.RoleChange
}

func (d *door) changeRole(r *request, in roleChange) (client.Role, error) {
	grant := func(g client.Grant) access.Grant { return access.Grant(g) }
	role, err := d.Access.ChangeRole(r.ctx, r.caller, in.Name, access.RoleChange{
		AddMembers: in.Body.AddMembers, RemoveMembers: in.Body.RemoveMembers,
		AddGrants: each(in.Body.AddGrants, grant), RemoveGrants: each(in.Body.RemoveGrants, grant),
	})
	return presentRole(role), err
}

func (d *door) deleteRole(r *request, in ByName) (client.Role, error) {
	role, err := d.Access.DeleteRole(r.ctx, r.caller, in.Name)
	return presentRole(role), err
}

func presentToken(t access.Token) client.Token {
	return client.Token{
		ID: t.ID, Principal: t.Principal, Comment: t.Comment,
		CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, RevokedAt: t.RevokedAt,
	}
}

func (d *door) createToken(r *request, body client.NewToken) (client.Token, error) {
	ttl, err := timeToLive(body.TTLSeconds)
	if err != nil {
		return client.Token{}, err
	}
	token, secret, err := d.Access.CreateToken(r.ctx, r.caller, body.Principal, body.Comment, ttl)
	created := presentToken(token)
	created.Secret = secret
	r.replyHeader.Set(echo.HeaderCacheControl, "no-store")
	return created, err
}

func (d *door) listTokens(r *request, _ nothing) (client.TokenList, error) {
	tokens, err := d.Access.Tokens(r.ctx, r.caller)
	return client.TokenList{Tokens: each(tokens, presentToken)}, err
}

func (d *door) revokeToken(r *request, in byID) (client.Token, error) {
	token, err := d.Access.RevokeToken(r.ctx, r.caller, in.ID)
	return presentToken(token), err
}

func presentProtection(p access.Protection) client.Protection {
	exempt := each(p.Exempt, func(e access.Exemption) client.Exemption { return client.Exemption(e) })
	return client.Protection{Refs: p.Refs, Exempt: exempt}
}

func (d *door) listProtections(r *request, _ nothing) (client.ProtectionList, error) {
	protections, err := d.Access.Protections(r.ctx, r.caller)
	return client.ProtectionList{Protections: each(protections, presentProtection)}, err
}

func (d *door) protect(r *request, body client.Protection) (client.Protection, error) {
	exempt := each(body.Exempt, func(e client.Exemption) access.Exemption { return access.Exemption(e) })
	return body, d.Access.Protect(r.ctx, r.caller, access.Protection{Refs: body.Refs, Exempt: exempt})
}

type protectionQuery struct {
	Refs string `query:"refs" required:"true"`
}

func (d *door) unprotect(r *request, q protectionQuery) (client.Protection, error) {
	removed, err := d.Access.Unprotect(r.ctx, r.caller, q.Refs)
	return presentProtection(removed), err
}

func (d *door) audit(r *request, q Paging) (page client.AuditPage, err error) {
	if q.At.Before.IsZero() {
		q.At.Before = time.Now().AddDate(1, 0, 0) // whatever another server's clock says
	}
	events, err := d.Access.Audit(r.ctx, r.caller, q.At.Before, q.size())
	page.Events = each(events, func(e access.Event) client.AuditEvent {
		return client.AuditEvent{Time: e.At, Actor: e.Actor, Action: e.Action, Subject: e.Subject, Detail: e.Detail}
	})
	if len(events) >= q.size() {
		page.NextPageToken = position{Before: events[len(events)-1].At}.token()
	}
	return page, err
}

package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Grant gives a right, which is read, write, merge or admin, on the refs and namespaces that match two patterns.
type Grant struct {
	Right      string `json:"right" enum:"read,write,merge,admin"`
	Refs       string `json:"refs"`
	Namespaces string `json:"namespaces"`
}

// Identity is who the server takes a caller for.
type Identity struct {
	Principal string  `json:"principal" doc:"Empty if the server has no authentication."`
	Grants    []Grant `json:"grants"`
}

// Role gives its members some grants.
type Role struct {
	Name    string   `json:"name"`
	Members []string `json:"members"`
	Grants  []Grant  `json:"grants"`
}

// RoleList holds every role.
type RoleList struct {
	Roles []Role `json:"roles"`
}

// RoleChange adds to a role and takes from it. It makes the role if there is none.
type RoleChange struct {
	AddMembers    []string `json:"add_members,omitempty"`
	RemoveMembers []string `json:"remove_members,omitempty"`
	AddGrants     []Grant  `json:"add_grants,omitempty"`
	RemoveGrants  []Grant  `json:"remove_grants,omitempty"`
}

// NewToken asks for a token.
type NewToken struct {
	Principal string `json:"principal"`
	Comment   string `json:"comment,omitempty"`
	// TTLSeconds is zero for one that never expires.
	TTLSeconds int64 `json:"ttl_seconds,omitempty"`
}

// Token describes a token.
type Token struct {
	ID        string     `json:"id"`
	Principal string     `json:"principal"`
	Comment   string     `json:"comment"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	RevokedAt *time.Time `json:"revoked_at,omitempty"`
	Secret    string     `json:"secret,omitempty" doc:"The token itself. Only the reply that creates it has that."`
}

// TokenList holds every token.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// Protection keeps the refs that match a pattern from direct writes, resets and deletion.
type Protection struct {
	Refs   string      `json:"refs"`
	Exempt []Exemption `json:"exempt,omitempty"`
}

// Exemption lets a principal write the namespaces that match a pattern all the same.
type Exemption struct {
	Principal  string `json:"principal"`
	Namespaces string `json:"namespaces"`
}

// ProtectionList holds every protection.
type ProtectionList struct {
	Protections []Protection `json:"protections"`
}

// AuditEvent is a change to a rule, a token or a ref.
type AuditEvent struct {
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`
}

// AuditPage is a part of the audit log, newest first.
type AuditPage struct {
	Events        []AuditEvent `json:"events"`
	NextPageToken string       `json:"next_page_token,omitempty" schema:"PageToken"`
}

// Identity returns who the server takes this client for.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return get[Identity](ctx, c, "identity", nil)
}

// Roles returns every role.
func (c *Client) Roles(ctx context.Context) ([]Role, error) {
	list, err := get[RoleList](ctx, c, "roles", nil)
	return list.Roles, err
}

// ChangeRole returns the role as it then is.
func (c *Client) ChangeRole(ctx context.Context, name string, change RoleChange) (Role, error) {
	return post[Role](ctx, c, "roles/"+url.PathEscape(name), change)
}

// DeleteRole returns the role as it was.
func (c *Client) DeleteRole(ctx context.Context, name string) (Role, error) {
	return call[Role](ctx, c, http.MethodDelete, "roles/"+url.PathEscape(name), nil, nil)
}

// CreateToken returns a token with its secret.
func (c *Client) CreateToken(ctx context.Context, request NewToken) (Token, error) {
	return post[Token](ctx, c, "tokens", request)
}

// Tokens returns every token, without its secret.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	list, err := get[TokenList](ctx, c, "tokens", nil)
	return list.Tokens, err
}

// RevokeToken ends the token with an id.
func (c *Client) RevokeToken(ctx context.Context, id string) (Token, error) {
	return call[Token](ctx, c, http.MethodDelete, "tokens/"+url.PathEscape(id), nil, nil)
}

// Protect adds a protection, or replaces the one with its pattern.
func (c *Client) Protect(ctx context.Context, protection Protection) (Protection, error) {
	return post[Protection](ctx, c, "protections", protection)
}

// Protections returns every protection.
func (c *Client) Protections(ctx context.Context) ([]Protection, error) {
	list, err := get[ProtectionList](ctx, c, "protections", nil)
	return list.Protections, err
}

// Unprotect removes the protection with a pattern.
func (c *Client) Unprotect(ctx context.Context, refs string) (Protection, error) {
	return call[Protection](ctx, c, http.MethodDelete, "protections", url.Values{"refs": {refs}}, nil)
}

// Audit yields changes to rules, tokens and refs, newest first.
func (c *Client) Audit(ctx context.Context) iter.Seq2[AuditEvent, error] {
	return pages(ctx, c, "audit", url.Values{}, func(p AuditPage) ([]AuditEvent, string) {
		return p.Events, p.NextPageToken
	})
}

package postgres

import (
	"context"
	"time"
)

// TokenStore keeps bearer tokens.
type TokenStore struct{ *conn }

// Token is the record of a bearer token. Of its secret there is only the Hash.
type Token struct {
	ID                 string
	Hash               []byte
	Principal, Comment string
	// Parent is the token for which OAuth2 has issued this one.
	Parent               *string
	CreatedAt            time.Time
	ExpiresAt, RevokedAt *time.Time
}

// AddToken stores a token, and logs that.
func (s TokenStore) AddToken(ctx context.Context, t Token, event AuditEvent) error {
	return s.exec(ctx, `
		WITH added AS (
			INSERT INTO tarn_tokens (id, hash, principal, comment, created_at, expires_at)
			VALUES ($5, $6, $7, $8, $9, $10) RETURNING 1)
		`+auditFrom+`added`, event.with(t.ID, t.Hash, t.Principal, t.Comment, t.CreatedAt, t.ExpiresAt)...)
}

// AddIssuedToken stores a token that has a Parent, and forgets that one's expired others.
func (s TokenStore) AddIssuedToken(ctx context.Context, t Token) error {
	return s.exec(ctx, `
		WITH expired AS (DELETE FROM tarn_tokens WHERE parent = $4 AND expires_at < statement_timestamp())
		INSERT INTO tarn_tokens (id, hash, principal, comment, parent, expires_at) VALUES ($1, $2, $3, '', $4, $5)`,
		t.ID, t.Hash, t.Principal, t.Parent, t.ExpiresAt)
}

// LiveToken returns a token that is neither revoked nor expired, nor is its parent, or ErrNotFound.
func (s TokenStore) LiveToken(ctx context.Context, id string) (Token, error) {
	return queryOne[Token](ctx, s, `
		SELECT t.* FROM tarn_tokens t WHERE t.id = $1 AND NOT EXISTS (
			SELECT FROM tarn_tokens WHERE id IN (t.id, t.parent)
			AND (revoked_at IS NOT NULL OR expires_at <= statement_timestamp()))`, id)
}

// Tokens returns those that have no parent, oldest first.
func (s TokenStore) Tokens(ctx context.Context) ([]Token, error) {
	return queryAll[Token](ctx, s, `SELECT * FROM tarn_tokens WHERE parent IS NULL ORDER BY created_at, id`)
}

// RevokeToken ends a token and logs that. It returns ErrNotFound if there is none, or it is revoked already.
func (s TokenStore) RevokeToken(ctx context.Context, id string, event AuditEvent) error {
	return s.execOne(ctx, ErrNotFound, `
		WITH revoked AS (
			UPDATE tarn_tokens SET revoked_at = statement_timestamp() WHERE id = $5 AND revoked_at IS NULL RETURNING 1)
		`+auditFrom+`revoked`, event.with(id)...)
}

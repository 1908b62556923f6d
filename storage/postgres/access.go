package postgres

import (
	"context"
	"errors"
	"time"
)

// AccessStore keeps roles, protections, checks, bearer tokens and the audit log.
type AccessStore struct{ *conn }

// AuditEvent is a change to a rule, a token or a ref.
type AuditEvent struct {
	At                             time.Time
	Actor, Action, Subject, Detail string
}

// auditFrom logs the event in the first four arguments, once for each row of the relation that follows.
const auditFrom = `INSERT INTO tarn_audit (actor, action, subject, detail) SELECT $1, $2, $3, $4 FROM `

func (e AuditEvent) with(arguments ...any) []any {
	return append([]any{e.Actor, e.Action, e.Subject, e.Detail}, arguments...)
}

// Audit returns the newest limit events before a time, and any more of the last one's instant. Of a ref's
// moves it leaves out plain commits, which the ref's own log has.
func (s AccessStore) Audit(ctx context.Context, before time.Time, limit int) ([]AuditEvent, error) {
	return queryAll[AuditEvent](ctx, s, `
		SELECT * FROM (
			SELECT at, actor, action, subject, detail FROM tarn_audit
			UNION ALL
			SELECT at, author, action, kind || ' ' || name,
				concat_ws(' ', 'from ' || encode(old_head, 'hex'), 'to ' || encode(new_head, 'hex'))
			FROM tarn_ref_log WHERE action <> 'commit') events
		WHERE at < $1 ORDER BY at DESC FETCH FIRST ($2::bigint) ROWS WITH TIES`, before, limit)
}

// PutAuditEvent logs an event that changes no rule.
func (s AccessStore) PutAuditEvent(ctx context.Context, event AuditEvent) error {
	return s.exec(ctx, auditFrom+`(VALUES (1)) one`, event.with()...)
}

// ErrRulesMoved means that another change to the rules came first, and nothing was written.
var ErrRulesMoved = errors.New("the rules have changed")

// Rule is a role or a protection. Its Body is its package's business.
type Rule struct {
	Kind, Name string
	Body       []byte
}

// RulesVersion returns a number that grows with every change to a rule.
func (s AccessStore) RulesVersion(ctx context.Context) (int64, error) {
	return queryOne[int64](ctx, s, `SELECT version FROM tarn_rules_version`)
}

// Rules returns every rule, by kind and name.
func (s AccessStore) Rules(ctx context.Context) ([]Rule, error) {
	return queryAll[Rule](ctx, s, `SELECT kind, name, body FROM tarn_rules ORDER BY kind, name`)
}

// PutRule sets a rule or, given no Body, deletes it, and logs that. It returns ErrRulesMoved unless the
// rules are still at version.
func (s AccessStore) PutRule(ctx context.Context, version int64, rule Rule, event AuditEvent) error {
	return s.execOne(ctx, ErrRulesMoved, `
		WITH moved AS (UPDATE tarn_rules_version SET version = version + 1 WHERE version = $5 RETURNING 1),
		deleted AS (
			DELETE FROM tarn_rules WHERE (kind, name) = ($6, $7) AND $8::bytea IS NULL AND EXISTS (SELECT FROM moved)),
		put AS (
			INSERT INTO tarn_rules SELECT $6, $7, $8 FROM moved WHERE $8::bytea IS NOT NULL
			ON CONFLICT (kind, name) DO UPDATE SET body = excluded.body)
		`+auditFrom+`moved`, event.with(version, rule.Kind, rule.Name, rule.Body)...)
}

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
func (s AccessStore) AddToken(ctx context.Context, t Token, event AuditEvent) error {
	return s.exec(ctx, `
		WITH added AS (
			INSERT INTO tarn_tokens (id, hash, principal, comment, created_at, expires_at)
			VALUES ($5, $6, $7, $8, $9, $10) RETURNING 1)
		`+auditFrom+`added`, event.with(t.ID, t.Hash, t.Principal, t.Comment, t.CreatedAt, t.ExpiresAt)...)
}

// AddIssuedToken stores a token that has a Parent, and forgets that one's expired others.
func (s AccessStore) AddIssuedToken(ctx context.Context, t Token) error {
	return s.exec(ctx, `
		WITH expired AS (DELETE FROM tarn_tokens WHERE parent = $4 AND expires_at < statement_timestamp())
		INSERT INTO tarn_tokens (id, hash, principal, comment, parent, expires_at) VALUES ($1, $2, $3, '', $4, $5)`,
		t.ID, t.Hash, t.Principal, t.Parent, t.ExpiresAt)
}

// LiveToken returns a token that is neither revoked nor expired, nor is its parent, or ErrNotFound.
func (s AccessStore) LiveToken(ctx context.Context, id string) (Token, error) {
	return queryOne[Token](ctx, s, `
		SELECT t.* FROM tarn_tokens t WHERE t.id = $1 AND NOT EXISTS (
			SELECT FROM tarn_tokens WHERE id IN (t.id, t.parent)
			AND (revoked_at IS NOT NULL OR expires_at <= statement_timestamp()))`, id)
}

// Tokens returns those that have no parent, oldest first.
func (s AccessStore) Tokens(ctx context.Context) ([]Token, error) {
	return queryAll[Token](ctx, s, `SELECT * FROM tarn_tokens WHERE parent IS NULL ORDER BY created_at, id`)
}

// RevokeToken ends a token and logs that. It returns ErrNotFound if there is none, or it is revoked already.
func (s AccessStore) RevokeToken(ctx context.Context, id string, event AuditEvent) (Token, error) {
	return writeOne[Token](ctx, s.conn, `
		WITH revoked AS (
			UPDATE tarn_tokens SET revoked_at = statement_timestamp() WHERE id = $5 AND revoked_at IS NULL RETURNING *),
		logged AS (`+auditFrom+`revoked)
		SELECT * FROM revoked`, event.with(id)...)
}

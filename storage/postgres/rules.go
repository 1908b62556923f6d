package postgres

import (
	"context"
	"errors"
)

// RuleStore keeps roles, protections and checks.
type RuleStore struct{ *conn }

// ErrRulesMoved means that another change to the rules came first, and nothing was written.
var ErrRulesMoved = errors.New("the rules have changed")

// Rule is a role or a protection. Its Body is its package's business.
type Rule struct {
	Kind, Name string
	Body       []byte
}

// RulesVersion returns a number that grows with every change to a rule.
func (s RuleStore) RulesVersion(ctx context.Context) (int64, error) {
	return queryOne[int64](ctx, s, `SELECT version FROM tarn_rules_version`)
}

// Rules returns every rule, by kind and name.
func (s RuleStore) Rules(ctx context.Context) ([]Rule, error) {
	return queryAll[Rule](ctx, s, `SELECT kind, name, body FROM tarn_rules ORDER BY kind, name`)
}

// PutRule sets a rule or, given no Body, deletes it, and logs that. It returns ErrRulesMoved unless the
// rules are still at version.
func (s RuleStore) PutRule(ctx context.Context, version int64, rule Rule, event AuditEvent) error {
	return s.execOne(ctx, ErrRulesMoved, `
		WITH moved AS (UPDATE tarn_rules_version SET version = version + 1 WHERE version = $5 RETURNING 1),
		deleted AS (
			DELETE FROM tarn_rules WHERE (kind, name) = ($6, $7) AND $8::bytea IS NULL AND EXISTS (SELECT FROM moved)),
		put AS (
			INSERT INTO tarn_rules SELECT $6, $7, $8 FROM moved WHERE $8::bytea IS NOT NULL
			ON CONFLICT (kind, name) DO UPDATE SET body = excluded.body)
		`+auditFrom+`moved`, event.with(version, rule.Kind, rule.Name, rule.Body)...)
}

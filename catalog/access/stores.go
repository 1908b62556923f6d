package access

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	AuditStore
	RuleStore
	TokenStore
}

// Package postgres describes the methods.
type (
	AuditStore interface {
		Audit(ctx context.Context, before time.Time, limit int) ([]postgres.AuditEvent, error)
		PutAuditEvent(ctx context.Context, event postgres.AuditEvent) error
	}
	RuleStore interface {
		RulesVersion(ctx context.Context) (int64, error)
		Rules(ctx context.Context) ([]postgres.Rule, error)
		PutRule(ctx context.Context, version int64, rule postgres.Rule, event postgres.AuditEvent) error
	}
	TokenStore interface {
		AddToken(ctx context.Context, t postgres.Token, event postgres.AuditEvent) error
		AddIssuedToken(ctx context.Context, t postgres.Token) error
		LiveToken(ctx context.Context, id string) (postgres.Token, error)
		Tokens(ctx context.Context) ([]postgres.Token, error)
		RevokeToken(ctx context.Context, id string, event postgres.AuditEvent) error
	}
)

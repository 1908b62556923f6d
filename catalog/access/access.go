// Package access keeps the rules that live outside the branches, and finds out who a caller is. Package
// catalog enforces both. It may import catalog and what is below.
package access

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/sharedread"
)

// The kinds of rule. They are part of the stored format.
const (
	roleKind       = "role"
	protectionKind = "protection"
	checksKind     = "checks"
)

const (
	maxRules     = 10_000
	maxRuleBytes = 256 << 10
)

// Config says how callers are authenticated.
type Config struct {
	// Required makes every caller prove who it is. Without it there are no grants, only protection.
	Required bool
	OIDC     OIDC
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config   Config
	catalog  *catalog.Catalog
	db       Store
	cached   atomic.Pointer[rules]
	version  *sharedread.Reader[struct{}, int64]
	verifier verifier
	compile  func(text string) (catalog.Gate, error)
}

// New returns the service. compile makes a gate of a file of checks.
func New(config Config, c *catalog.Catalog, db Store, compile func(text string) (catalog.Gate, error)) *Service {
	readVersion := func(ctx context.Context, _ struct{}) (int64, error) { return db.RulesVersion(ctx) }
	return &Service{
		config: config, catalog: c, db: db, compile: compile,
		version: sharedread.NewReader(readVersion), verifier: verifier{OIDC: config.OIDC},
	}
}

// Rules returns what the catalog is to enforce now.
func (s *Service) Rules(ctx context.Context) (catalog.Rules, error) {
	current, err := s.rules(ctx)
	if err != nil {
		return catalog.Rules{}, err
	}
	return catalog.Rules{Protections: current.enforced, Gate: current.gate, HasAuthentication: s.config.Required}, nil
}

// IsRequired reports whether callers are authenticated.
func (s *Service) IsRequired() bool { return s.config.Required }

// rules is all of them at one version. It never changes.
type rules struct {
	version     int64
	roles       []Role
	protections []Protection
	// grants holds what each member's roles give it.
	grants   map[string][]catalog.Grant
	enforced []catalog.Protection
	gate     catalog.Gate
}

// rules asks for the version every time, so that a change holds at once on every server.
func (s *Service) rules(ctx context.Context) (*rules, error) {
	version, err := s.version.Read(ctx, struct{}{})
	if cached := s.cached.Load(); err != nil || cached != nil && cached.version == version {
		return cached, err
	}
	// What is read now may be newer than version, which only makes the next call read it again.
	rows, err := s.db.Rules(ctx)
	if err != nil {
		return nil, err
	}
	current := &rules{version: version, grants: map[string][]catalog.Grant{}}
	for _, row := range rows {
		if err := s.add(current, row); err != nil {
			return nil, catalog.Errorf(catalog.Internal, "the %s %s cannot be read: %w", row.Kind, row.Name, err)
		}
	}
	s.cached.Store(current)
	return current, nil
}

func (s *Service) add(r *rules, row postgres.Rule) error {
	switch row.Kind {
	case roleKind:
		return addStored(row.Body, r.addRole)
	case protectionKind:
		return addStored(row.Body, r.addProtection)
	case checksKind:
		return addStored(row.Body, func(file checksFile) (err error) {
			r.gate, err = s.compile(file.YAML)
			return err
		})
	}
	return errors.New("it was written by a newer release of Tarn")
}

func addStored[T any](body []byte, add func(T) error) error {
	var rule T
	if err := json.Unmarshal(body, &rule); err != nil {
		return err
	}
	return add(rule)
}

// change stores what edit makes of the rules. It returns the name and new value of one, or no value to delete it.
func (s *Service) change(
	ctx context.Context, caller catalog.Caller, kind string, edit func(*rules) (name string, value any, err error),
) error {
	for {
		current, err := s.rules(ctx)
		if err != nil {
			return err
		}
		name, value, err := edit(current)
		if err != nil {
			return err
		}
		rule, event := postgres.Rule{Kind: kind, Name: name}, audit.Event(caller, "delete", kind+" "+name, "")
		if value != nil {
			rule.Body, _ = json.Marshal(value) // strings, and slices of them, cannot fail
			event.Action, event.Detail = "set", string(rule.Body)
		}
		if file, ok := value.(checksFile); ok {
			event.Detail = file.summary
		}
		if len(rule.Body) > maxRuleBytes || value != nil && !current.haveRoomFor(value) {
			return catalog.Errorf(catalog.TooLarge, "a catalog has at most %d rules, of %d bytes each",
				maxRules, maxRuleBytes)
		}
		if err := s.db.PutRule(ctx, current.version, rule, event); !errors.Is(err, postgres.ErrRulesMoved) {
			return err
		}
	}
}

// haveRoomFor is true of any rule that replaces another.
func (r *rules) haveRoomFor(rule any) bool {
	hasRoom := len(r.roles)+len(r.protections) < maxRules
	switch rule := rule.(type) {
	case Role:
		return hasRoom || slices.ContainsFunc(r.roles, func(old Role) bool { return old.Name == rule.Name })
	case Protection:
		return hasRoom || slices.ContainsFunc(r.protections, func(old Protection) bool { return old.Refs == rule.Refs })
	}
	return true
}

// Event is a change to a rule, a token or a ref.
type Event = postgres.AuditEvent

// Audit returns about limit events before a time, newest first. It never parts those of one instant.
func (s *Service) Audit(ctx context.Context, caller catalog.Caller, before time.Time, limit int) ([]Event, error) {
	if err := caller.RequireAdmin("read the audit log"); err != nil {
		return nil, err
	}
	return s.db.Audit(ctx, before, limit)
}

// checksFile is the one rule that holds all checks, as the user wrote them. Its JSON is the stored format.
type checksFile struct {
	YAML string `json:"yaml"`
	// summary stands for it in the audit log, since a webhook's URL can be a secret.
	summary string
}

// SetChecks replaces the file of checks, which must compile.
func (s *Service) SetChecks(ctx context.Context, caller catalog.Caller, text, summary string) error {
	if err := caller.RequireAdmin("change the checks"); err != nil {
		return err
	}
	return s.change(ctx, caller, checksKind, func(*rules) (string, any, error) {
		return "file", checksFile{text, summary}, nil
	})
}

// Log adds what the caller does to the audit log.
func (s *Service) Log(ctx context.Context, caller catalog.Caller, action, subject, detail string) error {
	return s.db.PutAuditEvent(ctx, audit.Event(caller, action, subject, detail))
}

// Store is what the package needs of the database.
type Store interface {
	Audit(ctx context.Context, before time.Time, limit int) ([]postgres.AuditEvent, error)
	PutAuditEvent(ctx context.Context, event postgres.AuditEvent) error
	RulesVersion(ctx context.Context) (int64, error)
	Rules(ctx context.Context) ([]postgres.Rule, error)
	PutRule(ctx context.Context, version int64, rule postgres.Rule, event postgres.AuditEvent) error
	AddToken(ctx context.Context, t postgres.Token, event postgres.AuditEvent) error
	AddIssuedToken(ctx context.Context, t postgres.Token) error
	LiveToken(ctx context.Context, id string) (postgres.Token, error)
	Tokens(ctx context.Context) ([]postgres.Token, error)
	RevokeToken(ctx context.Context, id string, event postgres.AuditEvent) (Token, error)
}

package access

import (
	"context"
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
)

// checksFile is the one rule that holds all checks, as the user wrote them. Its JSON is the stored format.
type checksFile struct {
	YAML string `json:"yaml"`
	// summary stands for it in the audit log, since a webhook's URL can be a secret.
	summary string
}

func (s *Service) addChecks(r *rules, body []byte) (err error) {
	var file checksFile
	if err := json.Unmarshal(body, &file); err != nil {
		return err
	}
	r.gate, err = s.compile(file.YAML)
	return err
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

// Resume returns the caller for work that a principal has left to the server. It has the grants that the
// principal's own roles give now, and none of its groups, which only a token can vouch for.
func (s *Service) Resume(ctx context.Context, principal string) (catalog.Caller, error) {
	if !s.config.Required {
		return catalog.Unrestricted(principal), nil
	}
	return s.as(ctx, principal)
}

// Log adds what the caller does to the audit log.
func (s *Service) Log(ctx context.Context, caller catalog.Caller, action, subject, detail string) error {
	return s.db.PutAuditEvent(ctx, audit.Event(caller, action, subject, detail))
}

package postgres

import (
	"context"
	"time"
)

// AuditStore keeps the audit log.
type AuditStore struct{ *conn }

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
func (s AuditStore) Audit(ctx context.Context, before time.Time, limit int) ([]AuditEvent, error) {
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
func (s AuditStore) PutAuditEvent(ctx context.Context, event AuditEvent) error {
	return s.exec(ctx, auditFrom+`(VALUES (1)) one`, event.with()...)
}

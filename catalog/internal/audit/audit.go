// Package audit words the entries of the audit log.
package audit

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Event says that the request's caller did something.
func Event(ctx context.Context, action, subject, detail string) postgres.AuditEvent {
	return postgres.AuditEvent{Actor: catalog.CallerOf(ctx).Author, Action: action, Subject: subject, Detail: detail}
}

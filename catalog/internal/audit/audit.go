// Package audit words the entries of the audit log.
package audit

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Event says that the request's caller did something.
func Event(caller catalog.Caller, action, subject, detail string) postgres.AuditEvent {
	return postgres.AuditEvent{Actor: caller.Author(), Action: action, Subject: subject, Detail: detail}
}

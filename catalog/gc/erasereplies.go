package gc

import (
	"context"
	"encoding/json"

	"github.com/tarn-catalog/tarn/catalog"
)

// forgetQuotedRows removes what the checks' samples and stored replies tell of some tables.
func (s *Service) forgetQuotedRows(ctx context.Context, tables []catalog.Name) error {
	if _, err := s.config.Checks.ForgetSamples(ctx, tables, false); err != nil {
		return err
	}
	if err := s.config.RemoveServedSamples(ctx); err != nil {
		return err
	}
	return s.forgetReplies(ctx, tables)
}

// The reply to a request with an idempotency key is stored. It can quote rows: those that conflict, or fail a check.

// forgetReplies removes the details from the stored replies that name some tables. A repeat still gets its outcome.
func (s *Service) forgetReplies(ctx context.Context, tables []catalog.Name) error {
	for _, table := range tables {
		quoted, _ := json.Marshal(table.String()) // a string cannot fail
		receipts, err := s.db.ReceiptsContaining(ctx, quoted[1:len(quoted)-1])
		for i := 0; i < len(receipts) && err == nil; i++ {
			receipts[i].Data = withoutRows(receipts[i].Data)
			err = s.db.UpdateReceipt(ctx, receipts[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutRows takes the outcome of a write or of a merge, or the refusal or result within one.
func withoutRows(reply json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(reply, &fields) != nil || fields == nil {
		return reply
	}
	for name, value := range fields {
		switch name {
		case "refusal", "result":
			fields[name] = withoutRows(value)
		case "message":
			fields[name] = json.RawMessage(`"it was refused, and the details were erased"`)
		case "notes":
			fields[name] = json.RawMessage(`[]`)
		case "conflicts", "checks", "discarded":
			delete(fields, name)
		}
	}
	reply, _ = json.Marshal(fields) // they were just read from JSON
	return reply
}

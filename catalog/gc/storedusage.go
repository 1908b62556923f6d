package gc

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const maxRefsOfTable = 100

// tableUsage is who holds a table's bytes. Its JSON is the stored format.
type tableUsage struct {
	History client.Amount `json:"history"`
	OnlyOn  []refUsage    `json:"only_on,omitempty"`
}

type refUsage struct {
	Ref  string `json:"ref"`
	Kind string `json:"kind"`
	// Table is the name that it has on the ref, which decides who may know of it there.
	Table []string `json:"table"`
	client.Amount
}

// row keeps the refs that hold most.
func (t tableUsage) row(id string) postgres.Usage {
	slices.SortFunc(t.OnlyOn, func(a, b refUsage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Ref, b.Ref))
	})
	t.OnlyOn = t.OnlyOn[:min(len(t.OnlyOn), maxRefsOfTable)]
	body, _ := json.Marshal(t) // strings and numbers cannot fail
	return postgres.Usage{TableID: id, Body: body}
}

func (r *run) storeUsage(ctx context.Context) error {
	var rows []postgres.Usage
	for id, table := range r.usage.tables {
		rows = append(rows, table.row(id))
	}
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		if err := r.db.PutUsages(ctx, r.id, r.now, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) finishUsage(ctx context.Context) error { return r.db.FinishUsages(ctx, r.id) }

// AddUsage gives a table's health what the last collection has measured. The caller must be able to read the table,
// and is told of another ref only if it may read the table there too.
func (s *Service) AddUsage(ctx context.Context, caller catalog.Caller, table *catalog.Entry, to *client.Health) error {
	row, err := s.db.Usage(ctx, sharedID(table))
	if row == nil {
		return err
	}
	var stored tableUsage
	if err := json.Unmarshal(row.Body, &stored); err != nil {
		return err
	}
	to.Storage = &client.StorageUse{MeasuredAt: row.MeasuredAt.UTC(), History: stored.History}
	to.Storage.OnlyOn = []client.RefUse{}
	for _, use := range stored.OnlyOn {
		if caller.MayReadTable(use.Ref, use.Table) {
			shown := client.RefUse{Ref: use.Ref, Kind: use.Kind, Amount: use.Amount}
			to.Storage.OnlyOn = append(to.Storage.OnlyOn, shown)
		}
	}
	if row.CollectedAt != nil {
		to.LastCollection = new(row.CollectedAt.UTC())
	}
	return nil
}

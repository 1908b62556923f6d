// Command goclient lets the engine tests use iceberg-go as any program would. It reads one JSON request
// from standard input and prints the result as JSON. It imports nothing of Tarn's.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	_ "github.com/apache/iceberg-go/io/gocloud/s3"
	"github.com/apache/iceberg-go/table"
)

type request struct {
	Settings iceberg.Properties
	Action   string
	Table    table.Identifier

	Schema   *iceberg.Schema // create
	Rows     json.RawMessage // append, overwrite, delete-equal: an array of objects
	ID       int64           // delete, overwrite: the row to remove
	Name     string          // the column, or the table's new name
	Columns  []string        // delete-equal: those that its rows have
	Snapshot int64           // read: zero for the current one
	Ref      string          // read, append: a table-level branch or tag
}

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	req := request{Ref: table.MainBranch}
	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return err
	}
	tarn, err := catalog.Load(ctx, "tarn", req.Settings)
	if err != nil {
		return err
	}
	result, err := perform(ctx, tarn.(*rest.Catalog), req)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

func perform(ctx context.Context, tarn *rest.Catalog, req request) (any, error) {
	switch req.Action {
	case "create":
		_, err := tarn.CreateTable(ctx, req.Table, req.Schema)
		return nil, err
	case "rename":
		_, err := tarn.RenameTable(ctx, req.Table, table.Identifier{req.Table[0], req.Name})
		return nil, err
	case "purge":
		return nil, tarn.PurgeTable(ctx, req.Table)
	case "view":
		view, err := tarn.LoadView(ctx, req.Table)
		if err != nil {
			return nil, err
		}
		return view.Metadata().CurrentVersion().Representations[0].Sql, nil
	}

	tbl, err := tarn.LoadTable(ctx, req.Table)
	if err != nil {
		return nil, err
	}
	switch req.Action {
	case "read":
		return read(ctx, tbl, req)
	case "snapshots":
		snapshots, err := tbl.Inspect().Snapshots(ctx)
		if err != nil {
			return nil, err
		}
		return rowsOf(snapshots)
	}

	tx := tbl.NewTransactionOnBranch(req.Ref)
	if err := change(ctx, tbl, tx, req); err != nil {
		return nil, err
	}
	_, err = tx.Commit(ctx)
	return nil, err
}

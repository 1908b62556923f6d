package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
)

const namespace = "shop"

var (
	long, text, date = iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.String, iceberg.PrimitiveTypes.Date
	money            = iceberg.DecimalTypeOf(9, 2)

	customersSchema = schemaOf(column{"id", long}, column{"name", text}, column{"city", text}, column{"joined", date})
	productsSchema  = schemaOf(column{"id", long}, column{"name", text}, column{"price", money})
	returnsSchema   = schemaOf(column{"order_id", long}, column{"reason", text})
	ordersSchema    = schemaOf(column{"id", long}, column{"ordered", date}, column{"customer_id", long},
		column{"product_id", long}, column{"quantity", long}, column{"total", money})
)

type column struct {
	name string
	kind iceberg.Type
}

// schemaOf makes the first column required.
func schemaOf(columns ...column) *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(columns))
	for i, c := range columns {
		fields[i] = iceberg.NestedField{ID: i + 1, Name: c.name, Type: c.kind, Required: i == 0}
	}
	return iceberg.NewSchema(0, fields...)
}

// openShop creates the tables that main gets.
func openShop(ctx context.Context, tables *rest.Catalog) error {
	if err := tables.CreateNamespace(ctx, table.Identifier{namespace}, nil); err != nil {
		return err
	}
	if err := create(ctx, tables, "customers", customersSchema, customers); err != nil {
		return err
	}
	if err := create(ctx, tables, "products", productsSchema, productRows()); err != nil {
		return err
	}
	byMonth, err := iceberg.NewPartitionSpecOpts(iceberg.AddPartitionFieldByName("ordered", "month", iceberg.MonthTransform{}, ordersSchema, nil))
	if err != nil {
		return err
	}
	return create(ctx, tables, "orders", ordersSchema, orderRows(time.January, time.March), catalog.WithPartitionSpec(&byMonth))
}

// changeShop makes the changes that dev gets: more rows, a new column and a new table.
func changeShop(ctx context.Context, tables *rest.Catalog) error {
	orders, err := tables.LoadTable(ctx, table.Identifier{namespace, "orders"})
	if err != nil {
		return err
	}
	if err := appendRows(ctx, orders, orderRows(time.April, time.April)); err != nil {
		return err
	}
	people, err := tables.LoadTable(ctx, table.Identifier{namespace, "customers"})
	if err != nil {
		return err
	}
	change := people.NewTransaction()
	if err := change.UpdateSchema(true, false).AddColumn([]string{"tier"}, text, "", false, nil).Commit(); err != nil {
		return err
	}
	if people, err = change.Commit(ctx); err != nil {
		return err
	}
	if err := appendRows(ctx, people, newCustomers); err != nil {
		return err
	}
	return create(ctx, tables, "returns", returnsSchema, returns)
}

func create(ctx context.Context, tables *rest.Catalog, name string, schema *iceberg.Schema, rows []row, options ...catalog.CreateTableOpt) error {
	created, err := tables.CreateTable(ctx, table.Identifier{namespace, name}, schema, options...)
	if err != nil {
		return fmt.Errorf("create %s.%s: %w", namespace, name, err)
	}
	return appendRows(ctx, created, rows)
}

func appendRows(ctx context.Context, to *table.Table, rows []row) error {
	batch, err := toArrow(to.Schema(), rows)
	if err != nil {
		return err
	}
	defer batch.Release()
	reader, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return err
	}
	defer reader.Release()
	_, err = to.Append(ctx, reader, nil)
	return err
}

// toArrow goes through JSON, from which Arrow parses dates and decimals.
func toArrow(schema *iceberg.Schema, rows []row) (arrow.RecordBatch, error) {
	arrowSchema, err := table.SchemaToArrowSchema(schema, nil, true, false)
	if err != nil {
		return nil, err
	}
	objects := make([]map[string]any, len(rows))
	for i, values := range rows {
		objects[i] = map[string]any{}
		for j, value := range values {
			objects[i][schema.Field(j).Name] = value
		}
	}
	data, err := json.Marshal(objects)
	if err != nil {
		return nil, err
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrowSchema, bytes.NewReader(data))
	return batch, err
}

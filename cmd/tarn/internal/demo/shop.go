package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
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
func (w writer) openShop(ctx context.Context) error {
	if err := w.tables.CreateNamespace(ctx, table.Identifier{namespace}, nil); err != nil {
		return err
	}
	if err := w.create(ctx, "customers", customersSchema, customers); err != nil {
		return err
	}
	if err := w.create(ctx, "products", productsSchema, productRows()); err != nil {
		return err
	}
	byMonth, err := iceberg.NewPartitionSpecOpts(
		iceberg.AddPartitionFieldByName("ordered", "month", iceberg.MonthTransform{}, ordersSchema, nil))
	if err != nil {
		return err
	}
	_, err = w.tables.CreateTable(ctx, table.Identifier{namespace, "orders"},
		ordersSchema, catalog.WithPartitionSpec(&byMonth))
	for month := time.January; month <= time.March && err == nil; month++ {
		err = w.appendOrders(ctx, month)
	}
	return err
}

// changeShop makes the changes that dev gets: more rows, a new column and a new table.
func (w writer) changeShop(ctx context.Context) error {
	if err := w.appendOrders(ctx, time.April); err != nil {
		return err
	}
	people, err := w.tables.LoadTable(ctx, table.Identifier{namespace, "customers"})
	if err != nil {
		return err
	}
	// A transaction's own Commit would open the warehouse through iceberg-go, which knows only local disks here.
	updates, requirements, err := people.NewTransaction().UpdateSchema(true, false).
		AddColumn([]string{"tier"}, text, "", false, nil).BuildUpdates()
	if err != nil {
		return err
	}
	if _, _, err := w.tables.CommitTable(ctx, people.Identifier(), requirements, updates); err != nil {
		return err
	}
	if err := w.append(ctx, "customers", newCustomers); err != nil {
		return err
	}
	return w.create(ctx, "returns", returnsSchema, returns)
}

func (w writer) create(ctx context.Context, name string, schema *iceberg.Schema, rows []row) error {
	if _, err := w.tables.CreateTable(ctx, table.Identifier{namespace, name}, schema); err != nil {
		return fmt.Errorf("create %s.%s: %w", namespace, name, err)
	}
	return w.append(ctx, name, rows)
}

func (w writer) appendOrders(ctx context.Context, month time.Month) error {
	monthsSince1970 := int32((year-1970)*12 + month - time.January)
	return w.append(ctx, "orders", orderRows(month), monthsSince1970)
}

const (
	year         = 2026
	ordersPerDay = 4
)

// row holds a value for each column, in the schema's order.
type row []any

var (
	customers = []row{
		{1, "Amara Okafor", "Lagos", "2025-02-11"},
		{2, "Jonas Lindqvist", "Malmö", "2025-03-02"},
		{3, "Mei Tanaka", "Sapporo", "2025-05-19"},
		{4, "Lucía Ferrer", "Valencia", "2025-06-30"},
		{5, "Ravi Menon", "Kochi", "2025-08-07"},
		{6, "Niamh Byrne", "Galway", "2025-10-23"},
		{7, "Tomás Rocha", "Porto", "2025-12-14"},
	}
	newCustomers = []row{
		{8, "Leila Haddad", "Lyon", "2026-04-03", "gold"},
		{9, "Piotr Zielak", "Kraków", "2026-04-12", "silver"},
		{10, "Grace Whitlock", "Hobart", "2026-04-26", "gold"},
	}
	products = []struct {
		name  string
		cents int
	}{
		{"Two-person tent", 24900}, {"Down sleeping bag", 17950}, {"Camping stove", 4499},
		{"Head torch", 2995}, {"Wool socks", 1450}, {"Trail map", 899},
	}
	returns = []row{{17, "wrong size"}, {142, "arrived damaged"}, {305, "changed their mind"}}
)

func price(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func productRows() (rows []row) {
	for i, product := range products {
		rows = append(rows, row{i + 1, product.name, price(product.cents)})
	}
	return rows
}

// orderRows makes up the orders of one month, the same ones on every run.
func orderRows(month time.Month) (rows []row) {
	random := rand.New(rand.NewPCG(year, uint64(month)))
	for day := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); day.Month() == month; day = day.AddDate(0, 0, 1) {
		for n := range ordersPerDay {
			id := (day.YearDay()-1)*ordersPerDay + n + 1
			customer, product, quantity := random.IntN(len(customers)), random.IntN(len(products)), 1+random.IntN(3)
			total := price(quantity * products[product].cents)
			rows = append(rows, row{id, day.Format(time.DateOnly), customer + 1, product + 1, quantity, total})
		}
	}
	return rows
}

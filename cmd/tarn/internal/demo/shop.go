package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	namespace = "shop"
	tables    = "/" + namespace + "/tables"

	money           = "decimal(9,2)"
	customerColumns = "id:long name:string city:string joined:date"
	productColumns  = "id:long name:string price:" + money
	orderColumns    = "id:long ordered:date customer_id:long product_id:long quantity:long total:" + money
)

// schemaOf makes the first column required.
func schemaOf(columns string) object {
	var fields []object
	for i, column := range strings.Fields(columns) {
		name, kind, _ := strings.Cut(column, ":")
		fields = append(fields, object{"id": i + 1, "name": name, "type": kind, "required": i == 0})
	}
	return object{"type": "struct", "fields": fields}
}

// openShop creates the tables that main gets.
func (w writer) openShop(ctx context.Context) error {
	if err := w.post(ctx, "", object{"namespace": []string{namespace}}); err != nil {
		return err
	}
	if err := w.create(ctx, "customers", customerColumns, customers); err != nil {
		return err
	}
	keyed := schemaOf(productColumns)
	keyed["identifier-field-ids"] = []int{1}
	if err := w.post(ctx, tables, object{"name": "products", "schema": keyed}); err != nil {
		return err
	}
	if err := w.append(ctx, "products", productRows()); err != nil {
		return err
	}
	byMonth := object{"spec-id": 0, "fields": []object{{"source-id": 2, "name": "month", "transform": "month"}}}
	err := w.post(ctx, tables, object{"name": "orders", "schema": schemaOf(orderColumns), "partition-spec": byMonth})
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
	addTier := object{"action": "add-schema", "schema": schemaOf(customerColumns + " tier:string")}
	if err := w.commit(ctx, "customers", addTier, object{"action": "set-current-schema", "schema-id": -1}); err != nil {
		return err
	}
	if err := w.append(ctx, "customers", newCustomers); err != nil {
		return err
	}
	return w.create(ctx, "returns", "order_id:long reason:string", returns)
}

// updateProducts changes some cells of the products.
func (w writer) updateProducts(ctx context.Context, cells []cell) error {
	rows := productRows()
	for _, change := range cells {
		rows[change.id-1][change.column] = change.value
	}
	return w.rewrite(ctx, "products", rows)
}

func (w writer) create(ctx context.Context, name, columns string, rows []row) error {
	if err := w.post(ctx, tables, object{"name": name, "schema": schemaOf(columns)}); err != nil {
		return err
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

// cell is a new value for one column of a product.
type cell struct {
	id, column int
	value      string
}

const (
	nameColumn  = 1
	priceColumn = 2
)

// productBranches each update the products. The first two change different cells of the tent, and so merge. The last
// two disagree on the price of the stove.
var productBranches = []struct {
	name  string
	cells []cell
}{
	{"names", []cell{{1, nameColumn, "Ridge tent"}, {6, nameColumn, "Waterproof map"}}},
	{"prices", []cell{{1, priceColumn, "259.00"}, {3, priceColumn, "47.50"}}},
	{"sale", []cell{{3, priceColumn, "39.99"}, {5, priceColumn, "9.90"}}},
}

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

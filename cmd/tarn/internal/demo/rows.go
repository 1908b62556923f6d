package demo

import (
	"fmt"
	"math/rand/v2"
	"time"
)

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

// Package policy reads the YAML file of checks, which docs/checks.md describes. The file is stored as it
// was written, so whatever Parse has once accepted it must always accept. It may import catalog and rows.
package policy

import (
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/trino"
)

// Kind is the key that says what a check does.
type Kind string

// The kinds of check.
const (
	NotNull       Kind = "not-null"
	Range         Kind = "range"
	Pattern       Kind = "pattern"
	AllowedValues Kind = "allowed-values"
	Unique        Kind = "unique"
	RowCount      Kind = "row-count"
	Freshness     Kind = "freshness"
	Schema        Kind = "schema"
	SQL           Kind = "sql"
	Webhook       Kind = "webhook"
	Status        Kind = "status"
)

// JudgesEachRow reports whether a check is a condition on a column.
func (k Kind) JudgesEachRow() bool {
	return k == NotNull || k == Range || k == Pattern || k == AllowedValues
}

// AsksOutside reports whether a check waits for another system.
func (k Kind) AsksOutside() bool { return k == SQL || k == Webhook }

// Severity is what a broken check does to a change.
type Severity string

// The severities.
const (
	Fail       Severity = "fail"
	Warn       Severity = "warn"
	Quarantine Severity = "quarantine"
)

// Policy is a whole file.
type Policy struct {
	Trino  Trino
	Checks []*Check
}

// Trino is where SQL checks run.
type Trino struct {
	trino.Server
	Catalog, HiveCatalog string
}

// Check is one check. Only the fields of its kind are set.
type Check struct {
	Name           string
	Kind           Kind
	Branches       []string
	Tables, Except []catalog.Name
	Severity       Severity
	// Threshold is nil unless so many offenders are tolerated.
	Threshold *Amount
	IsDirect  bool

	// Columns each get the Condition. Freshness has one. Unique has none if it takes the table's key.
	Columns   []string
	Condition rows.Condition

	MinRows, MaxRows, MinChange, MaxChange *Amount
	MaxAge                                 time.Duration

	IsCompatible bool
	Forbidden    []string

	Query     Query
	Endpoint  webhook.Endpoint
	Timeout   time.Duration
	Reporters []string
}

// Amount is a number of rows, or a share of some.
type Amount struct {
	Number    float64
	IsPercent bool
	Text      string
}

// Of returns the amount in rows.
func (a *Amount) Of(rows int64) float64 {
	if a.IsPercent {
		return a.Number * float64(rows) / 100
	}
	return a.Number
}

// Guards reports whether the check is one of a branch's.
func (c *Check) Guards(branch string) bool {
	return slices.ContainsFunc(c.Branches, func(pattern string) bool { return catalog.MatchPattern(pattern, branch) })
}

// Covers reports whether the check is about an entry.
func (c *Check) Covers(name catalog.Name) bool {
	matches := func(pattern catalog.Name) bool { return Matches(pattern, name) }
	return slices.ContainsFunc(c.Tables, matches) && !slices.ContainsFunc(c.Except, matches)
}

// Matches reports whether a pattern matches a name, or a namespace that holds it.
func Matches(pattern, name catalog.Name) bool {
	return len(pattern) <= len(name) && slices.EqualFunc(pattern, name[:len(pattern)], catalog.MatchPattern)
}

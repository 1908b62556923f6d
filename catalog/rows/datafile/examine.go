package datafile

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// MaxSamples is how many offenders of a rule are shown.
const MaxSamples = 5

// Examined is what the live rows of a file are like.
type Examined struct {
	Rows int64
	// Findings has one for each rule.
	Findings []Finding
}

// Finding is what came of one rule.
type Finding struct {
	Offenders int64
	Samples   []catalog.Sample
	// Greatest is of the rule's first column, if that is stored as an integer. It is nil for only nulls.
	Greatest *int64
}

// finding is a Finding as gob can carry it.
type finding struct {
	Offenders, Greatest int64
	HasValue            bool
	Samples             [][]sampleCell

	positions []int64
}

// Examine holds the rows of a data file that its deletes leave to some rules.
func (t *Table) Examine(ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, rules []Rule) (Examined, error) {
	out, err := t.run(ctx, data, deletes, nil, func(j *job) { j.Task, j.Rules = examining, rules })
	if err != nil {
		return Examined{}, fmt.Errorf("cannot read %s: %w", data.Path, err)
	}
	examined := Examined{Rows: out.Rows, Findings: make([]Finding, len(rules))}
	for i, found := range out.Findings {
		if examined.Findings[i].Offenders = found.Offenders; found.HasValue {
			examined.Findings[i].Greatest = &found.Greatest
		}
		for _, cells := range found.Samples {
			examined.Findings[i].Samples = append(examined.Findings[i].Samples, sampleOf(cells))
		}
	}
	return examined, nil
}

func examine(host *childprocess.Host, j job, data *source) (out outcome, err error) {
	deleted, err := loadDeletions(host, j)
	if err != nil {
		return out, err
	}
	judge, err := newJudge(j.Fields, j.Rules)
	if err != nil {
		return out, err
	}
	columns, err := data.project(slices.Concat(judge.fields(), deleted.keyFields()))
	if err != nil {
		return out, err
	}
	out.Findings = make([]finding, len(j.Rules))
	err = data.scan(columns, j.Rows, func(position int64, cursors []*cursor) error {
		if keys, err := judge.read(cursors); err != nil {
			return err
		} else if isDeleted, err := deleted.covers(position, keys); isDeleted || err != nil {
			return err
		}
		out.Rows++
		for i, rule := range judge.byRule {
			out.Findings[i].note(rule, position)
		}
		return nil
	})
	if err != nil {
		return out, err
	}
	return out, data.addSamples(j, out.Findings)
}

func (f *finding) note(rule []*Test, position int64) {
	if t := rule[0]; t.last.hasValue && (!f.HasValue || t.last.number > f.Greatest) {
		f.HasValue, f.Greatest = true, t.last.number
	}
	if isBroken(rule) {
		if f.Offenders++; f.Offenders <= MaxSamples {
			f.positions = append(f.positions, position)
		}
	}
}

// Sieve says which rows of a file to write.
type Sieve struct {
	Rules []Rule
	// FirstBroken picks the rows whose first broken rule has this number, from 1, or with 0 the rest.
	FirstBroken int
	// Labels are further columns of strings, each with one value.
	Labels []Label
}

// Label is a column that the table lacks.
type Label struct {
	Field *metadata.Field
	Value string
}

// Sift is Rewrite for some rows of a file that has no deletes.
func (t *Table) Sift(ctx context.Context, data *manifest.Entry, sieve Sieve, emit func(parquet []byte, rows int64) error) error {
	counted := func(parquet []byte) error {
		reader, err := file.NewParquetReader(bytes.NewReader(parquet))
		if err != nil {
			return err
		}
		return emit(parquet, reader.NumRows())
	}
	_, err := t.run(ctx, data, nil, counted, func(j *job) {
		j.Task, j.Rules, j.FirstBroken = rewriting, sieve.Rules, sieve.FirstBroken
		j.Fields = slices.Clip(j.Fields)
		for _, label := range sieve.Labels {
			j.Fields, j.Identities[label.Field.ID] = append(j.Fields, label.Field), identity{Text: label.Value}
		}
	})
	if err != nil {
		return fmt.Errorf("cannot rewrite %s: %w", data.Path, err)
	}
	return nil
}

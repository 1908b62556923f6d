package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// siftedFile is a data file, split in two.
type siftedFile struct{ kept, offenders []manifest.NewFile }

// quarantine comes before the other checks of a table, which see the rows that are left.
func (in *inspection) quarantine(ctx context.Context, w *catalog.Writer, subjects []*subject) error {
	for _, s := range subjects {
		if s.after == nil || !slices.ContainsFunc(s.checks, quarantines) {
			continue
		}
		err := in.quarantineIn(ctx, w, s)
		if s.release(); err != nil {
			return err
		}
	}
	return nil
}

func quarantines(c *policy.Check) bool { return c.Severity == policy.Quarantine }

func (in *inspection) quarantineIn(ctx context.Context, w *catalog.Writer, s *subject) error {
	var checks []*policy.Check
	var findings []finding
	for _, c := range slices.DeleteFunc(slices.Clone(s.checks), func(c *policy.Check) bool { return !quarantines(c) }) {
		found, err := in.checkRows(ctx, s, c)
		switch {
		case isPassing(ctx, err):
			return err
		case err != nil || found.isBroken && c.Threshold != nil && !found.isBorne(c):
			return nil //nolint:nilerr // the next stage reports it
		case found.isBroken:
			checks, findings = append(checks, c), append(findings, found)
		}
	}
	if len(checks) == 0 {
		return nil
	}
	side, err := in.moveOffenders(ctx, w, s, checks)
	if isPassing(ctx, err) {
		return err
	}
	for i, c := range checks {
		outcome, fate := catalog.Quarantined, fmt.Sprintf("; they go to %s", side)
		if err != nil {
			outcome, fate = catalog.Failed, fmt.Sprintf("; they cannot be quarantined, because %v", err)
		}
		findings[i].message, s.settled[c] = findings[i].message+fate, true
		in.addResult(c, s.name, outcome, findings[i])
	}
	return nil
}

// moveOffenders changes the Writer, and the subject with it.
func (in *inspection) moveOffenders(ctx context.Context, w *catalog.Writer, s *subject, checks []*policy.Check) (sideName catalog.Name, err error) {
	after := s.versions[1]
	own, err := w.Start().ByID(ctx, s.after.ID)
	if err != nil {
		return nil, err
	}
	target := &metafile.File{}
	if own != nil {
		if target, err = in.config.Iceberg.Files().Of(ctx, own); err != nil {
			return nil, err
		}
	}
	if err := in.checkOnlyAppends(ctx, s, target.Table, checks); err != nil {
		return nil, err
	}
	if err := checkRewritable(ctx, s); err != nil {
		return nil, err
	}
	side, err := in.openSideTable(ctx, w, s.name, after.Table)
	if err != nil {
		return nil, err
	}
	substitutes, offenders := map[manifest.FileID][]manifest.NewFile{}, []manifest.NewFile{}
	for i, file := range s.added.read {
		sifted, err := in.sift(ctx, s, file, s.added.examined[i], checks, side)
		if err != nil {
			return nil, err
		} else if sifted != nil {
			substitutes[file.FileID], offenders = sifted.kept, append(offenders, sifted.offenders...)
		}
	}
	table, err := tablemerge.SubstituteAddedFiles(ctx, after.workspace, target.Table, after.Table, substitutes, time.Now())
	if err != nil {
		return nil, err
	}
	entry := *s.after
	if entry.MetadataLocation, err = in.store(ctx, after.workspace, table, target); err != nil {
		return nil, err
	} else if err := in.appendTo(ctx, w, side, offenders); err != nil {
		return nil, err
	}
	s.after = &entry
	return side.name, w.Put(ctx, entry)
}

// checkRewritable refuses to copy another table's rows, or its manifests' entries, to where this one's readers are.
func checkRewritable(ctx context.Context, s *subject) error {
	after := s.versions[1]
	for _, m := range after.list {
		if err := after.guard.CheckCopy(ctx, m.Path); err != nil {
			return err
		}
	}
	offends := func(found rows.Finding) bool { return found.Offenders > 0 }
	for i, file := range s.added.read {
		if !slices.ContainsFunc(s.added.examined[i].Findings, offends) {
			continue
		}
		if err := after.guard.CheckRewrite(ctx, file.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkOnlyAppends refuses, before any file is rewritten, offenders that are not in appended files.
func (in *inspection) checkOnlyAppends(ctx context.Context, s *subject, target *metadata.Table, checks []*policy.Check) error {
	after := s.versions[1]
	if in.publication.IsUndo {
		return errors.New("an undo appends nothing")
	}
	trial, err := tablemerge.SubstituteAddedFiles(ctx, after.workspace, target, after.Table, nil, time.Now())
	if after.workspace.Discard(); trial == nil {
		return err
	}
	delta, err := after.workspace.Compare(ctx, cmp.Or(target, &metadata.Table{}).CurrentSnapshot(), after.CurrentSnapshot())
	if err != nil {
		return err
	}
	isAppended := setOf(delta.Added)
	for i, file := range s.added.read {
		offends := slices.ContainsFunc(checks, func(c *policy.Check) bool { return s.added.examined[i].Findings[s.added.ruleOf[c]].Offenders > 0 })
		if offends && (!isAppended(file) || len(after.deletes.Applying(file)) > 0) {
			return errors.New("some are not rows that the merge appends")
		}
	}
	return nil
}

// sift returns nil for a file without offenders. A row that breaks several checks goes under the first.
func (in *inspection) sift(ctx context.Context, s *subject, file *manifest.Entry, examined rows.Examined, checks []*policy.Check, side *sideTable) (*siftedFile, error) {
	after := s.versions[1]
	checks = slices.DeleteFunc(slices.Clone(checks), func(c *policy.Check) bool { return examined.Findings[s.added.ruleOf[c]].Offenders == 0 })
	var rules []rows.Rule
	for _, c := range checks {
		rules = append(rules, s.added.rules[s.added.ruleOf[c]])
	}
	schema, _ := after.CurrentSchema().MarshalJSON() // it cannot fail
	conditions, _ := json.Marshal(rules)
	key := fmt.Sprintf("%q %q %s %s", file.Path, side.table.Location, conditions, schema)
	if len(checks) == 0 || in.sifted[key] != nil {
		return in.sifted[key], nil
	}
	sifted := &siftedFile{}
	var total int64
	for i := range len(checks) + 1 {
		into, table := &sifted.kept, after.Table
		var labels []datafile.Label
		if i > 0 {
			into, table, labels = &sifted.offenders, side.table, labelsOf(checks[i-1].Name, in.run.ID)
		}
		err := in.scan(ctx, func() error {
			_, err := after.data.RewritePart(ctx, file, rules, i, labels, func(parquet []byte) error {
				written, err := rows.CountRows(parquet)
				if err != nil {
					return err
				}
				folder := cmp.Or(table.Properties["write.data.path"], strings.TrimRight(table.Location, "/")+"/data")
				path := strings.TrimRight(folder, "/") + "/sifted-" + uuid.NewString() + ".parquet"
				*into, total = append(*into, manifest.NewFile{Path: path, Rows: written, Bytes: int64(len(parquet))}), total+written
				return in.config.Iceberg.Files().Storage().Write(ctx, path, parquet)
			})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if total != file.Rows {
		return nil, fmt.Errorf("%s has %d rows, and its parts would have %d", file.Path, file.Rows, total)
	}
	in.sifted[key] = sifted
	return sifted, nil
}

// store writes the successor of a metadata file, which is empty for a new table, and returns its location.
func (in *inspection) store(ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, previous *metafile.File) (string, error) {
	table.Succeed(previous.Table, previous.Location, time.Now())
	if err := table.Validate(); err != nil {
		workspace.Discard()
		return "", err
	}
	files := in.config.Iceberg.Files()
	file, err := files.NextTable(table, previous.Location)
	if err == nil {
		err = workspace.Flush(ctx)
	}
	if err != nil {
		return "", err
	}
	return file.Location, files.Write(ctx, file)
}

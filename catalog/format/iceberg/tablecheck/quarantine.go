package tablecheck

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// splitFile is a data file, written again in two parts.
type splitFile struct{ kept, offenders []manifest.NewFile }

func (a *added) Quarantine(
	ctx context.Context, w *catalog.Writer, run string, checks []format.BrokenCheck,
) (_ *catalog.Entry, change catalog.Change, err error) {
	target := &metafile.File{}
	own, err := w.Start().ByID(ctx, a.entry.ID)
	if err == nil && own != nil {
		target, err = a.files.Of(ctx, own)
	}
	if err != nil {
		return nil, change, err
	}
	if err := a.checkOnlyInserted(ctx, target.Table, checks); err != nil {
		return nil, change, err
	}
	if err := a.checkRewritable(ctx); err != nil {
		return nil, change, err
	}
	quarantine, err := a.openQuarantine(ctx, w)
	if err != nil {
		return nil, change, err
	}
	substitutes, offenders := map[manifest.FileID][]manifest.NewFile{}, []manifest.NewFile{}
	for i, file := range a.read {
		broken := brokenIn(a.examined[i], checks)
		if len(broken) == 0 {
			continue
		}
		parts, err := a.split(ctx, file, run, broken, quarantine.table)
		if err != nil {
			return nil, change, err
		}
		substitutes[file.FileID], offenders = parts.kept, append(offenders, parts.offenders...)
	}
	with := tablemerge.Substitutes{Files: substitutes, CopyNewRows: a.newRowCopier(ctx, checks)}
	table, err := tablemerge.SubstituteAddedFiles(ctx, a.workspace, target.Table, a.table, with)
	if err != nil {
		return nil, change, err
	}
	entry := *a.entry
	entry.MetadataLocation, err = a.store(ctx, a.workspace, table, target)
	if err == nil {
		change, err = a.appendTo(ctx, quarantine, offenders)
	}
	return &entry, change, err
}

// brokenIn returns the checks that have offenders in a file.
func brokenIn(examined rows.Examined, checks []format.BrokenCheck) []format.BrokenCheck {
	passes := func(c format.BrokenCheck) bool { return examined.Findings[c.Rule].Offenders == 0 }
	return slices.DeleteFunc(slices.Clone(checks), passes)
}

// checkOnlyInserted refuses, before any file is rewritten, offenders that are not rows which the merge inserts.
func (a *added) checkOnlyInserted(ctx context.Context, target *metadata.Table, checks []format.BrokenCheck) error {
	trial, err := tablemerge.SubstituteAddedFiles(ctx, a.workspace, target, a.table, tablemerge.Substitutes{})
	a.workspace.Discard()
	if trial == nil {
		return err
	}
	from := cmp.Or(target, &metadata.Table{}).CurrentSnapshot()
	delta, err := a.workspace.Compare(ctx, from, a.table.CurrentSnapshot())
	if err != nil {
		return err
	}
	isAdded := setOf(delta.Added)
	for i, file := range a.read {
		switch {
		case len(brokenIn(a.examined[i], checks)) == 0:
		case !isAdded(file):
			return errors.New("some are not rows that the merge adds")
		case len(a.deletes.Applying(file)) > 0:
			return errors.New("some are in a file that has deletes: compact the table on the source first")
		}
	}
	if target == nil || a.keepsOldFiles || trial.CurrentSnapshot().Operation() == "append" {
		return nil
	}
	return a.checkNoUpdates(ctx, checks)
}

// checkNoUpdates refuses offenders that may stand for rows of the target, which would then vanish from the table.
func (a *added) checkNoUpdates(ctx context.Context, checks []format.BrokenCheck) error {
	switch {
	case a.net == nil:
		return errors.New("the merge rewrites rows, and also changes what the name of a checked column stands for")
	case a.net.failure != nil:
		return fmt.Errorf("its new rows cannot be told from updated ones: %w", a.net.failure)
	case a.net.Deleted > 0 && len(a.net.key) == 0:
		return fmt.Errorf("the merge also removes rows, and without a key the offenders may be updates of those: "+
			"give it one with --key or the property %s", rowconflict.KeyProperty)
	}
	updates, err := a.examineOffenders(ctx, a.net.selecting(a.net.Updates))
	if err != nil {
		return err
	}
	var keyFields []*datatype.Field // which may be structs
	for _, column := range datatype.Columns(a.Fields()) {
		if slices.Contains(a.net.key, column.Field.ID) {
			keyFields = append(keyFields, column.Field)
		}
	}
	isOnKey := func(t *rows.Test) bool {
		field, _ := rows.PathTo(keyFields, t.FieldID)
		return field != nil
	}
	for _, c := range checks {
		var count int64
		for _, examined := range updates {
			count += examined.Findings[c.Rule].Offenders
		}
		if count > 0 {
			return fmt.Errorf("%s is broken by the update of %s, which the table would lose: "+
				"correct that on the source", c.Name, words.Count(count, "row"))
		}
		if a.net.Deleted > 0 && slices.ContainsFunc(a.rules[c.Rule], isOnKey) {
			return fmt.Errorf("the merge also removes rows, and %s may be broken by updates of their keys", c.Name)
		}
	}
	return nil
}

// checkRewritable refuses to copy another table's rows, or its manifests' entries, to where this one's readers are.
func (a *added) checkRewritable(ctx context.Context) error {
	if err := a.checkCopyable(ctx); err != nil {
		return err
	}
	for i, file := range a.read {
		if !hasOffenders(a.examined[i]) {
			continue
		}
		if err := a.guard.CheckRewrite(ctx, file.Path); err != nil {
			return err
		}
	}
	return nil
}

func (v *version) checkCopyable(ctx context.Context) error {
	for _, m := range v.list {
		if err := v.guard.CheckCopy(ctx, m.Path); err != nil {
			return err
		}
	}
	return nil
}

// split writes nothing that an earlier attempt has.
func (a *added) split(
	ctx context.Context, file *manifest.Entry, run string, checks []format.BrokenCheck, quarantine *metadata.Table,
) (*splitFile, error) {
	rules, judged := a.rulesOf(checks), a.judged(file)
	key := fmt.Sprintf("%q %q %x %x", file.Path, quarantine.Location, a.digest(rules), sha256.Sum256(judged))
	if known := a.splits[key]; known != nil {
		return known, nil
	}
	parts := &splitFile{}
	var total int64
	for firstBroken := range len(checks) + 1 {
		into, table := &parts.kept, a.table
		part := datafile.Part{Rules: rules, Judged: judged, FirstBroken: firstBroken}
		if firstBroken > 0 {
			into, table, part.Labels = &parts.offenders, quarantine, labelsOf(checks[firstBroken-1].Name, run)
		} else {
			part.KeepsRowIDs = a.net != nil && a.table.FormatVersion >= 3
		}
		written, err := a.writePart(ctx, file, part, table)
		if err != nil {
			return nil, err
		}
		*into = append(*into, written...)
		for _, own := range written {
			total += own.Rows
		}
	}
	if total != file.Rows {
		return nil, fmt.Errorf("%s has %d rows, and its parts would have %d", file.Path, file.Rows, total)
	}
	a.splits[key] = parts
	return parts, nil
}

func (a *added) rulesOf(checks []format.BrokenCheck) (rules []rows.Rule) {
	for _, c := range checks {
		rules = append(rules, a.rules[c.Rule])
	}
	return rules
}

// writePart puts some rows of a file among a table's data files.
func (a *added) writePart(
	ctx context.Context, file *manifest.Entry, part datafile.Part, table *metadata.Table,
) (written []manifest.NewFile, _ error) {
	write := func(parquet []byte) error {
		count, err := rows.CountRows(parquet)
		if err != nil {
			return err
		}
		path := metafile.NewDataPath(table, "checked") + ".parquet"
		written = append(written, manifest.NewFile{Path: path, Rows: count, Bytes: int64(len(parquet))})
		return a.files.Storage().Write(ctx, path, parquet)
	}
	err := a.scanner.Run(ctx, func() error {
		_, err := a.data.RewritePart(ctx, file, part, write)
		return err
	})
	return written, err
}

// store writes the successor of a metadata file, which is empty for a new table, and returns its location.
func (c *Checker) store(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, previous *metafile.File,
) (string, error) {
	table.Succeed(previous.Table, previous.Location, time.Now())
	if err := table.Validate(); err != nil {
		workspace.Discard()
		return "", err
	}
	file, err := c.files.NextTable(table, previous.Location)
	if err == nil {
		err = workspace.Flush(ctx)
	}
	if err != nil {
		return "", err
	}
	return file.Location, c.files.Write(ctx, file)
}

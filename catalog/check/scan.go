package check

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// examinedFiles holds a rows.Examined for each digest of a file, its deletes, a schema and rules, and for
// a manifest.FileID whether that file lacks field ids.
type examinedFiles struct{ sync.Map }

// examine reads those of the files that no earlier attempt has read in just this way.
func (in *inspection) examine(ctx context.Context, v *version, files []*manifest.Entry, rules []rows.Rule) ([]rows.Examined, error) {
	schema, _ := v.CurrentSchema().MarshalJSON() // it cannot fail
	conditions, _ := json.Marshal(rules)
	way := sha256.Sum256(fmt.Appendf(schema, "%s %q", conditions, v.Properties[datatype.NameMappingProperty]))
	all := make([]rows.Examined, len(files))
	group, ctx := parallel.New(ctx, parallelScans)
	for i, file := range files {
		deletes := v.deletes.Applying(file)
		text := fmt.Appendf(nil, "%x %#v %#v", way, file.FileID, file.Partition)
		for _, d := range deletes {
			text = fmt.Appendf(text, " %#v", d.FileID)
		}
		key := sha256.Sum256(text)
		group.Go(func() (err error) {
			if known, ok := in.examined.Load(key); ok {
				all[i], _ = known.(rows.Examined)
				return nil
			}
			err = in.scan(ctx, func() (err error) {
				all[i], err = v.data.Examine(ctx, file, deletes, rules)
				return err
			})
			if err == nil {
				in.examined.Store(key, all[i])
			}
			return err
		})
	}
	return all, group.Wait()
}

// scan runs work on a data file when the server has room for it, and never while other writers wait.
func (in *inspection) scan(ctx context.Context, work func() error) error {
	if in.holdsBranch {
		return errAgain
	}
	select {
	case in.scans <- struct{}{}:
		defer func() { <-in.scans }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// countLive reads only the files of which manifests cannot tell how many rows are deleted.
func (in *inspection) countLive(ctx context.Context, v *version, files []*manifest.Entry) (rows int64, err error) {
	var doubtful []*manifest.Entry
	for _, file := range files {
		switch deletes := v.deletes.Applying(file); {
		case len(deletes) == 0:
			rows += file.Rows
		case len(deletes) == 1 && deletes[0].IsVector:
			rows += file.Rows - deletes[0].Rows
		default:
			doubtful = append(doubtful, file)
		}
	}
	all, err := in.examine(ctx, v, doubtful, nil)
	for _, examined := range all {
		rows += examined.Rows
	}
	return rows, err
}

package metadata

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// accepted reports whether there was no error, and checks that any error has a kind.
func accepted(t *testing.T, err error) bool {
	require.True(t, err == nil || errors.Is(err, ErrInvalid) != errors.Is(err, ErrConflict), err)
	return err == nil
}

func FuzzParseTable(f *testing.F) {
	f.Add(oldV1Table)
	for format := 1; format <= maxFormatVersion; format++ {
		f.Add(tableJSON(format, 2))
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := ParseTable([]byte(text))
		if !accepted(t, err) {
			return
		}
		requireStable(t, table)
		requireStable(t, table.WithReferencedSnapshotsOnly())
		mustCommit(t, table, setProperty("fuzzed", "yes"))
	})
}

func FuzzTableCommit(f *testing.F) {
	bases := []*Table{nil}
	for format := 1; format <= maxFormatVersion; format++ {
		bases = append(bases, mustParse(f, tableJSON(format, 3)))
		f.Add(`{"type":"assert-create"}`, stagedCreate(format))
		f.Add("", addSnapshot(snapshotJSON(format, 4))+","+setMain(4))
	}
	for _, c := range acceptedUpdates {
		f.Add("", c.updates)
	}
	for _, requirement := range slices.Sorted(maps.Keys(requirements)) {
		f.Add(requirement, "")
	}
	f.Add("", `{"action":"add-schema","schema":`+nestedSchema+`}`)
	f.Add("", addSchema(fieldWithDefault("decimal(4,2)", `"14.20"`)))
	f.Fuzz(func(t *testing.T, requirements, updates string) {
		for _, base := range bases {
			next, err := commitTo(base, requirements, updates)
			if !accepted(t, err) {
				continue
			}
			requireStable(t, next)
			if base != nil {
				require.GreaterOrEqual(t, next.LastColumnID, base.LastColumnID)
				require.GreaterOrEqual(t, next.LastPartitionID, base.LastPartitionID)
				require.GreaterOrEqual(t, next.LastSequenceNumber, base.LastSequenceNumber)
				require.GreaterOrEqual(t, next.NextRowID, base.NextRowID)
			}
		}
	})
}

func FuzzParseView(f *testing.F) {
	f.Add(newTestView(f).Marshal())
	f.Fuzz(func(t *testing.T, data []byte) {
		if view, err := ParseView(data); accepted(t, err) {
			requireStableView(t, view)
		}
	})
}

func FuzzViewCommit(f *testing.F) {
	base := newTestView(f)
	f.Add(`{"type":"assert-view-uuid","uuid":"x"}`, replaceView("select 2"))
	f.Add("", addSchema(baseFields)+","+addVersion(versionJSON(-1, "select 2"))+","+useAddedVersion)
	f.Add("", setProperty(historySizeProperty, "1")+","+replaceView("select 2"))
	f.Fuzz(func(t *testing.T, requirements, updates string) {
		if next, err := commitToView(base, requirements, updates); accepted(t, err) {
			requireStableView(t, next)
		}
	})
}

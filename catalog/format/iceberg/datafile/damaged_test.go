package datafile

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

func TestErrorsNameTheFileAndKeepTheirKind(t *testing.T) {
	l, meta := newLake(t), tableWith(flat)
	data := l.write(flat, flatRows)
	missing, outside, miscounted := *data, *data, *data
	missing.Path, outside.Path, miscounted.Rows = data.Path+".gone", "file://"+t.TempDir()+"/f", 3
	for entry, kind := range map[*manifest.Entry]catalog.ErrorKind{
		&missing: catalog.NoSuchFile, &outside: catalog.Forbidden, l.store([]byte("no Parquet at all"), 1): catalog.Internal,
	} {
		_, err := l.open(meta).Misread(t.Context(), entry, nil)
		require.ErrorContains(t, err, entry.Path)
		require.Equal(t, kind, catalog.KindOf(err))
	}

	_, _, err := l.rewriteToFiles(meta, &miscounted)
	require.ErrorContains(t, err, "it has 2 rows, and its manifest says 3")

	vector := l.vector(data.Path, 0)
	vector.Offset++
	_, _, err = l.rewriteToFiles(meta, data, vector)
	require.ErrorContains(t, err, vector.Path)

	full := errors.New("the disk is full")
	_, err = l.open(meta).Rewrite(t.Context(), data, nil, func([]byte) error { return full })
	require.ErrorIs(t, err, full)
}

func TestDamagedPagesLoseNoRowInSilence(t *testing.T) {
	l, meta := newLake(t), tableWith(nested)
	data := l.write(nested, nestedRows)
	intact, err := l.storage.Read(t.Context(), data.Path, data.Bytes)
	require.NoError(t, err)
	failures := 0
	for offset := 4; offset < 44; offset++ {
		intact[offset] ^= 0x55
		damaged := l.store(intact, data.Rows)
		intact[offset] ^= 0x55
		if _, rows, err := l.rewriteToFiles(meta, damaged); err != nil {
			failures++
			require.ErrorContains(t, err, damaged.Path)
		} else {
			require.Equal(t, data.Rows, rows)
		}
	}
	require.Positive(t, failures)
	require.Empty(t, l.misread(meta, data))
}

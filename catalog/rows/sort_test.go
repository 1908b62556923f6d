package rows

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func TestRowsThatDoNotFitInMemoryAreSorted(t *testing.T) {
	defer func(usual int) { runBytes = usual }(runBytes)
	runBytes = 4 << 10
	l, err := newLayout([]*datatype.Field{
		{ID: 1, Name: "name", Type: &datatype.Type{Primitive: "string"}},
		{ID: 2, Name: "n", Type: &datatype.Type{Primitive: "long"}},
	})
	require.NoError(t, err)
	type row struct {
		name  *string
		n, id int64
	}
	names := []*string{nil, new(""), new("a"), new("a\x00"), new("a\x00b"), new(strings.Repeat("z", 30_000)), new("é")}
	var all []row
	for id := range int64(2000) {
		all = append(all, row{name: names[rand.IntN(len(names))], n: rand.Int64N(9) - 4, id: id})
	}
	each := func(use useRow) error {
		for _, r := range all {
			record := []byte{0}
			if r.name != nil {
				record = l.leaves[0].appendValue(nil, value{bytes: []byte(*r.name)})
			}
			require.NoError(t, use(l.leaves[1].appendValue(record, value{number: r.n}), lineage{id: r.id}))
		}
		return nil
	}
	var sorted []row
	order := []SortKey{{SourceID: 1, Transform: "identity", IsDescending: true}, {SourceID: 2, Transform: "identity"}}
	require.NoError(t, (&comparer{layout: l}).sorted(order, each, func(record []byte, of lineage) error {
		n, _ := l.leaves[1].cutCell(l.parse(record).leaf(1))
		sorted = append(sorted, row{name: all[of.id].name, n: n.number, id: of.id})
		return nil
	}))

	slices.SortStableFunc(all, func(a, b row) int {
		return cmp.Or(slices.Index(names, b.name)-slices.Index(names, a.name), cmp.Compare(a.n, b.n))
	})
	require.Equal(t, all, sorted)
}

func TestTransformsAgreeWithIcebergGo(t *testing.T) {
	type sample struct {
		primitive  string
		own        value
		theirs     iceberg.Literal
		transforms string
	}
	var samples []sample
	for _, n := range []int64{0, -1, 34, -86_400_000_001, 1_510_871_468_123_456} {
		decimal := iceberg.DecimalLiteral{Val: decimal128.FromI64(n), Scale: 2}
		wide, err := toDecimal("decimal(30, 2)")(value{number: n})
		require.NoError(t, err)
		samples = append(samples,
			sample{"long", value{number: n}, iceberg.Int64Literal(n), "bucket[97] truncate[10]"},
			sample{"date", value{number: n % 100_000}, iceberg.DateLiteral(n % 100_000), "bucket[97] year month day"},
			sample{"timestamp", value{number: n}, iceberg.TimestampLiteral(n), "bucket[97] year month day hour"},
			sample{"decimal(18, 2)", value{number: n}, decimal, "bucket[97] truncate[50]"},
			sample{"decimal(30, 2)", wide, decimal, "bucket[97] truncate[50]"})
	}
	for _, text := range []string{"", "é", "éxé ü"} {
		samples = append(samples, sample{"string", value{bytes: []byte(text)}, iceberg.StringLiteral(text), "bucket[97] truncate[3]"})
	}
	for _, s := range samples {
		for name := range strings.FieldsSeq(s.transforms) {
			reference, err := iceberg.ParseTransform(name)
			require.NoError(t, err)
			data, err := reference.Apply(iceberg.Optional[iceberg.Literal]{Val: s.theirs, Valid: true}).Val.MarshalBinary()
			require.NoError(t, err)
			own, resultType := transformOf(name, s.primitive)
			require.Equal(t, string(data), string(encodeBound(own(s.own), datatype.Parse(resultType).Base)), "%s(%s)", name, s.theirs)
		}
	}
}

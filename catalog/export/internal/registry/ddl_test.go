package registry

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

func ddlOf(t *testing.T, table *Table) string {
	var out bytes.Buffer
	require.NoError(t, WriteDDL(&out, table))
	return out.String()
}

func TestNamesAndCommentsStayText(t *testing.T) {
	table := exported("a", 0, 1).with("comment", "it's \\ ${env:HOME};\n--")
	table.Name, table.Partitions[0].Values[0] = "a`; DROP TABLE b", "') LOCATION '"
	table.Definition.Storage.Columns = []metastore.Column{{Name: "s", Type: "struct<select:array<decimal(9,2)>,a b:map<string,int>>", Comment: new("one\ntwo'")}}
	require.Equal(t, strings.ReplaceAll(`CREATE DATABASE IF NOT EXISTS "sales";
CREATE EXTERNAL TABLE "sales"."a""; DROP TABLE b" (
  "s" struct<"select":array<decimal(9,2)>,"a b":map<string,int>> COMMENT 'one two\''
)
COMMENT 'it\'s \\ \u0024{env:HOME};\u000A--'
PARTITIONED BY (
  "n" int
)
ROW FORMAT SERDE 'SerDe'
STORED AS INPUTFORMAT 'In'
OUTPUTFORMAT 'Out'
LOCATION 's3://b/out/a'
TBLPROPERTIES (
  'tarn.export.destination' = 's3://b/out'
);
ALTER TABLE "sales"."a""; DROP TABLE b" ADD
  PARTITION ("n" = '\') LOCATION \'') LOCATION 's3://b/out/a/n=0';
`, `"`, "`"), ddlOf(t, table))
}

func TestStatementsStayWithinAthenasLimits(t *testing.T) {
	require.Equal(t, 3, strings.Count(ddlOf(t, exported("a", 0, 201)), "ALTER TABLE"))
	long := ddlOf(t, exported(strings.Repeat("x", 5000), 0, 100))
	require.Equal(t, 100, strings.Count(long, "PARTITION ("))
	for statement := range strings.SplitSeq(long, ";\n") {
		require.Less(t, len(statement), 262_144)
	}
}

func TestWhatHiveCannotSayIsRefused(t *testing.T) {
	for column, reason := range map[metastore.Column]string{
		{Name: "a,b", Type: "int"}:                    "comma",
		{Name: "N", Type: "int"}:                      "but for its case",
		{Name: "a\nb", Type: "int"}:                   "control character",
		{Name: "${x}", Type: "int"}:                   "variable",
		{Name: strings.Repeat("x", 256), Type: "int"}: "255 bytes",
		{Name: "a", Type: "int); DROP TABLE b; --"}:   "Hive cannot read",
		{Name: "a", Type: "struct<>"}:                 "Hive cannot read",
		{Name: "a", Type: "struct<a`b:int>"}:          "Hive cannot read",
		{Name: "a", Type: "array<int"}:                "Hive cannot read",
		{Name: "a", Type: "struct<x:int,X:int>"}:      "two fields",
	} {
		table := exported("a", 0, 1)
		table.Definition.Storage.Columns = []metastore.Column{column}
		require.ErrorContains(t, WriteDDL(&bytes.Buffer{}, table), reason)
	}
}

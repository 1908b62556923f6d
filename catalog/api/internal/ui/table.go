package ui

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const plottedSnapshots = "500"

type tableData struct {
	client.Table
	Tab  string
	Tabs []string

	Sample     part[client.Rows]
	Partitions part[client.PartitionPage]
	Snapshots  part[client.SnapshotList]
	Plot       *plot
	Commits    part[client.LogPage]
	Snippets   []snippet
}

// isServedByMetastore reports whether engines get a table's definition over Thrift, for lack of a metadata file.
func isServedByMetastore(t client.Table) bool { return t.MetadataLocation == "" }

// table reads only what the chosen tab shows, and all of it at one commit.
func table(v *visit) (page, error) {
	withHealth := strconv.FormatBool(v.Field("tab") == "health")
	described, err := get[client.Table](v, "table", "rev", v.Rev(), "table", v.Field("table"), "health", withHealth)
	if err != nil {
		return page{}, err
	}
	data := tableData{Table: described, Tab: cmp.Or(v.Field("tab"), "schema")}
	data.Tabs = []string{"schema", "rows", "partitions", "history", "health", "connect"}
	if described.Kind == client.KindView {
		data.Tabs = []string{"schema", "history", "connect"}
	} else if isServedByMetastore(described) { // only an engine reads its rows
		data.Tabs = []string{"schema", "partitions", "history", "connect"}
	}
	shown := page{template: "table", Title: described.Name, Section: "tables", Data: &data}
	which := []string{"rev", described.Commit, "table", described.Name}
	switch data.Tab {
	case "schema":
	case "health":
		if described.Health == nil {
			return notFound(v)
		}
	case "rows":
		data.Sample = partOf(get[client.Rows](v, "table/rows", append(which, "limit", pageSize)...))
	case "partitions":
		data.Partitions = partOf(getPage[client.PartitionPage](v, "table/partitions", which...))
		shown.next = data.Partitions.Value.NextPageToken
	case "history":
		plotted := slices.Concat(which, []string{"limit", plottedSnapshots})
		data.Snapshots = partOf(get[client.SnapshotList](v, "table/snapshots", plotted...))
		data.Plot = plotRows(data.Snapshots.Value.Snapshots)
		data.Commits = partOf(getPage[client.LogPage](v, "log", which...))
		shown.next = data.Commits.Value.NextPageToken
	case "connect":
		data.Snippets = v.snippets(described)
	default:
		return notFound(v)
	}
	return shown, nil
}

// snippet is text to paste into an engine.
type snippet struct{ Engine, Where, Settings, Query string }

func (v *visit) snippets(t client.Table) []snippet {
	rev := v.Rev()
	if strings.ContainsAny(rev, "@~") { // it would name another commit later
		rev = t.Commit
	}
	if isServedByMetastore(t) {
		return hiveSnippets(t, rev, v.metastoreURI())
	}
	uri := "http://" + v.r.Host + "/iceberg"
	if v.isOverTLS() {
		uri = "https://" + v.r.Host + "/iceberg"
	}
	withToken := func(line string) string {
		if v.Identity.Principal == "" {
			return ""
		}
		return line
	}
	last := len(t.Path) - 1
	snippets := []snippet{{
		"Spark", "conf/spark-defaults.conf",
		"spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions\n" +
			"spark.sql.catalog.tarn=org.apache.iceberg.spark.SparkCatalog\nspark.sql.catalog.tarn.type=rest\n" +
			"spark.sql.catalog.tarn.uri=" + uri + "\nspark.sql.catalog.tarn.warehouse=" + rev +
			"\nspark.sql.catalog.tarn.cache-enabled=false" + withToken("\nspark.sql.catalog.tarn.token=YOUR_TOKEN"),
		selectFrom("`", append([]string{"tarn"}, t.Path...)...),
	}, {
		"Trino", "etc/catalog/tarn.properties, with your storage's settings",
		"connector.name=iceberg\niceberg.catalog.type=rest\niceberg.rest-catalog.uri=" + uri +
			"\niceberg.rest-catalog.warehouse=" + rev +
			withToken("\niceberg.rest-catalog.security=OAUTH2\niceberg.rest-catalog.oauth2.token=YOUR_TOKEN"),
		selectFrom(`"`, "tarn", strings.Join(t.Path[:last], "."), t.Path[last]),
	}}
	if t.Kind == client.KindView {
		return snippets
	}
	parts := make([]string, len(t.Path))
	for i, part := range t.Path {
		parts[i] = fmt.Sprintf("%q", part)
	}
	return append(snippets, snippet{
		"PyIceberg", "Python",
		fmt.Sprintf("from pyiceberg.catalog import load_catalog\n\n"+
			"catalog = load_catalog(\"tarn\", type=\"rest\", uri=%q, warehouse=%q%s)",
			uri, rev, withToken(`, token="YOUR_TOKEN"`)),
		"rows = catalog.load_table((" + strings.Join(parts, ", ") + ")).scan(limit=10).to_arrow()",
	})
}

func hiveSnippets(t client.Table, rev, uri string) []snippet {
	if uri == "" {
		return nil
	}
	last := len(t.Path) - 1
	database := strings.Join(t.Path[:last], ".") + "@" + rev
	return []snippet{{
		"Spark", "conf/spark-defaults.conf",
		"spark.sql.catalogImplementation=hive\nspark.hadoop.hive.metastore.uris=" + uri,
		selectFrom("`", database, t.Path[last]),
	}, {
		"Trino", "etc/catalog/hive.properties, with your storage's settings",
		"connector.name=hive\nhive.metastore.uri=" + uri,
		selectFrom(`"`, "hive", database, t.Path[last]),
	}}
}

// metastoreURI puts the browser's name for this server in place of an address that stands for every interface.
func (v *visit) metastoreURI() string {
	uri, err := url.Parse(v.metastore)
	if err != nil || !net.ParseIP(uri.Hostname()).IsUnspecified() {
		return v.metastore
	}
	return "thrift://" + net.JoinHostPort((&url.URL{Host: v.r.Host}).Hostname(), uri.Port())
}

func selectFrom(quote string, parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = quote + strings.ReplaceAll(part, quote, quote+quote) + quote
	}
	return "SELECT * FROM " + strings.Join(quoted, ".") + " LIMIT 10"
}

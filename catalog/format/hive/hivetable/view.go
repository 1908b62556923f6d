package hivetable

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Trino keeps a view as JSON, in base 64, inside a comment.
var trinoView = regexp.MustCompile(`^(/\* Presto (?:Materialized )?View: )(\S+)( \*/)$`)

// sparkDatabaseParameters hold the database in which a Spark view looks for tables, old form first.
var sparkDatabaseParameters = []string{"view.default.database", "view.catalogAndNamespace.part.1"}

func trinoDefinition(view *metastore.Table) (definition map[string]json.RawMessage) {
	if match := trinoView.FindStringSubmatch(view.OriginalText); match != nil {
		data, err := base64.StdEncoding.DecodeString(match[2])
		if err == nil && json.Unmarshal(data, &definition) == nil {
			return definition
		}
	}
	return nil
}

// SQL returns a view's text, and the engine whose dialect that is.
func SQL(view *metastore.Table) (dialect, text string) {
	if json.Unmarshal(trinoDefinition(view)["originalSql"], &text) == nil {
		return "trino", text
	}
	dialect = "hive"
	if view.Parameters["spark.sql.create.version"] != "" {
		dialect = "spark"
	}
	return dialect, cmp.Or(view.ExpandedText, view.OriginalText)
}

// Defaults returns the engine's catalog and the database in which a view looks for the tables that its text does
// not qualify. Either may be empty.
func Defaults(view *metastore.Table) (catalog, database string) {
	if definition := trinoDefinition(view); definition != nil {
		_ = json.Unmarshal(definition["catalog"], &catalog) // a session may have neither
		_ = json.Unmarshal(definition["schema"], &database)
		return catalog, database
	}
	for _, name := range sparkDatabaseParameters {
		database = cmp.Or(view.Parameters[name], database)
	}
	return view.Parameters["view.catalogAndNamespace.part.0"], database
}

// RespellDefaultDatabase changes the database in which a view looks for the tables that its text does
// not qualify.
func RespellDefaultDatabase(view *metastore.Table, respell func(database string) string) {
	for _, name := range sparkDatabaseParameters {
		if old, ok := view.Parameters[name]; ok {
			view.Parameters = maps.Clone(view.Parameters)
			view.Parameters[name] = respell(old)
		}
	}
	var old string
	definition := trinoDefinition(view)
	if json.Unmarshal(definition["schema"], &old) != nil || old == "" {
		return
	}
	if database := respell(old); database != old {
		definition["schema"] = json.RawMessage(encode(database))
		encoded := base64.StdEncoding.EncodeToString([]byte(encode(definition)))
		view.OriginalText = trinoView.ReplaceAllString(view.OriginalText, "${1}"+encoded+"${3}")
	}
}

// StorageMetadata returns the metadata file of the Iceberg table in which Trino keeps the rows of a
// materialized view. It is "" for any other table or view.
func StorageMetadata(view *metastore.Table) string {
	isMaterialized := strings.EqualFold(view.Parameters["comment"], "Presto Materialized View")
	if view.Type != metastore.VirtualView || !isMaterialized {
		return ""
	}
	return view.Parameters[metastore.MetadataParameter]
}

// StorageOf returns that Iceberg table as an entry with the view's id and name, or nil.
func StorageOf(entry *catalog.Entry) (*catalog.Entry, error) {
	if entry.Kind != catalog.View || entry.Format != FormatName {
		return nil, nil
	}
	view, err := Of(nil, entry)
	location := StorageMetadata(&view.Table)
	if err != nil || location == "" {
		return nil, err
	}
	return &catalog.Entry{
		ID: entry.ID, Kind: catalog.Table, Name: entry.Name, Format: metafile.FormatName,
		MetadataLocation: location, IsForeign: entry.IsForeign || entry.Imported != "", IsViewStorage: true,
	}, nil
}

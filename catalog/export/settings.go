package export

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// namespaceMark stands for a table's namespace in the name of a database.
	namespaceMark = "{namespace}"
	glueRegistry  = "glue"
	// maxDestinationBytes leaves room for the rest of a key in an object store.
	maxDestinationBytes = 300
	maxSelected         = 10_000
)

// Settings say what to export and where to. Their JSON is also the stored format.
type Settings = client.ExportSettings

// job is Settings that have been checked.
type job struct {
	Settings
	revision    versioning.Revision
	selection   selection
	destination string
	// registryKey is empty if the tables are not to be registered.
	registryKey string
	// isAutomatic means that a follow has started it.
	isAutomatic bool
}

var exportDirectory = regexp.MustCompile(`/[0-9a-f]{12}-[a-z2-7]{8}(/|$)`)

func (j *job) checkSettings() error {
	database := j.GlueDatabase + j.Database
	hasBraces := strings.ContainsAny(strings.ReplaceAll(database, namespaceMark, ""), "{}")
	switch {
	case j.Kind != client.SymlinkExport && j.Kind != client.IcebergExport:
		return catalog.Invalidf("invalid kind of export %.40q: it must be symlink or iceberg", j.Kind)
	case j.Revision == "":
		return catalog.Invalidf("an export needs a revision")
	case j.Kind == client.SymlinkExport && j.To == "":
		return catalog.Invalidf("a symlink export needs a location to write to")
	case j.Kind == client.IcebergExport && (j.GlueDatabase == "" || j.To != "" || j.Materialize || j.Unpartitioned):
		return catalog.Invalidf("an Iceberg export needs a Glue database, and writes no files: " +
			"it takes no location, and is neither materialized nor unpartitioned")
	case j.GlueDatabase != "" && (j.HMS != "" || j.Database != ""):
		return catalog.Invalidf("an export to a Glue database takes no metastore and no other database")
	case hasBraces || strings.TrimSpace(database) != database || !isPrintable(database+j.HMS):
		return catalog.Invalidf("invalid database %.100q or metastore %.100q: "+
			"a database is a name, in which %s may stand for a table's namespace", database, j.HMS, namespaceMark)
	case len(j.Tables)+len(j.Namespaces)+len(j.Exclude) > maxSelected:
		return catalog.Errorf(catalog.TooLarge, "an export names at most %d tables and namespaces", maxSelected)
	}
	return nil
}

func (s *Service) check(ctx context.Context, settings Settings) (j job, err error) {
	j.Settings, j.registryKey = settings, registryKeyOf(settings)
	j.Kind = cmp.Or(j.Kind, client.SymlinkExport)
	if err := j.checkSettings(); err != nil {
		return j, err
	}
	j.revision, err = versioning.ParseRevision(j.Revision)
	if err == nil {
		j.selection, err = parseSelection(settings)
	}
	j.destination = Destination(cmp.Or(j.To, glueRegistry+":"+j.GlueDatabase))
	switch directory := exportDirectory.FindString(j.destination); {
	case err != nil:
		return j, err
	case len(j.destination) > maxDestinationBytes:
		return j, catalog.Invalidf("the destination has %d bytes, and the limit is %d",
			len(j.destination), maxDestinationBytes)
	case j.Kind == client.IcebergExport:
		return j, nil
	case !isPrintable(j.To), strings.TrimSpace(j.To) != j.To,
		!files.Contains(j.To, j.To) && s.config.Files.Check(j.To) == nil:
		return j, catalog.Invalidf("invalid location %.300q: "+
			"it cannot have a control character, a space at an end, or a . or .. segment", j.To)
	case directory != "":
		return j, catalog.Invalidf("invalid location %.300q: %s is named like the directory of one export, "+
			"which goes when that is deleted", j.To, strings.Trim(directory, "/"))
	}
	return j, s.config.Pending.Directories.CheckOutside(ctx, j.destination)
}

func isPrintable(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

// Destination spells a location, or glue:DATABASE, as exports record it.
func Destination(text string) string {
	if strings.HasPrefix(text, glueRegistry+":") {
		return strings.ToLower(text)
	}
	scheme, path, found := strings.Cut(files.Standard(text), "://")
	if !found {
		return text
	}
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return scheme + "://" + strings.TrimSuffix(path, "/")
}

func registryKeyOf(s Settings) string {
	if s.GlueDatabase != "" {
		return glueRegistry
	}
	if s.HMS == "" {
		return ""
	}
	return "thrift://" + strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s.HMS), "thrift://"), "/")
}

func openRegistry(ctx context.Context, key string) (*registry.Registry, error) {
	if key == glueRegistry {
		return registry.OpenGlue(ctx)
	}
	return registry.OpenHMS(key)
}

// exportedName is a table's name in DDL and registries.
type exportedName struct{ database, table string }

func (j *job) nameOf(table catalog.Name) exportedName {
	pattern := cmp.Or(j.GlueDatabase, j.Database, namespaceMark)
	database := strings.ReplaceAll(pattern, namespaceMark, strings.Join(table.Parent(), "_"))
	return exportedName{strings.ToLower(database), strings.ToLower(table.Last())}
}

// key is the name as it is stored. No part of a name holds a control character.
func (n exportedName) key() string { return n.database + "\t" + n.table }

func (n exportedName) String() string { return catalog.Name{n.database, n.table}.String() }

func parseKey(key string) exportedName {
	database, table, _ := strings.Cut(key, "\t")
	return exportedName{database, table}
}

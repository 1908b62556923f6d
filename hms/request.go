package hms

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// request has a field for everything that any call can say. The protocol has up to five forms of each
// operation, which differ only in where they put these, so one handler serves them all.
type request struct {
	*session
	caller catalog.Caller

	catalog, database, name, pattern, filter string
	names, types                             []string
	limit                                    *int16
	deleteData, cascade, lenient             bool
	ifExists, needResult                     *bool
	environment                              map[string]string

	databaseDefinition metastore.Database
	table              metastore.Table
	constraints        [6][]struct{}
	function           metastore.Function

	expectedKey, expectedValue string

	partitionName          string
	values, partitionNames []string
	partitions             []metastore.Partition
	partitionColumns       []metastore.Column
	expressions            []struct{}

	withStatistics, merge, tableLevel bool
	columnName                        string
	columnNames                       []string
	statistics                        []metastore.Statistics

	lockID, transaction int64
	components          []lockComponent
	holder              hive.Holder

	fallback *string
}

// argument returns the place in a request for one field of a call.
type argument func(*request) any

// arguments lists a call's fields by their ids, from 1 on. A nil one is ignored.
type arguments []argument

func args(list ...argument) arguments { return list }

// req is for a call whose one argument is a struct with these fields.
func req(list ...argument) arguments { return arguments{nested(list...)} }

func nested(list ...argument) argument { return func(r *request) any { return arguments(list).of(r) } }

func (list arguments) of(r *request) metastore.Fields {
	fields := make(metastore.Fields, len(list))
	for i, place := range list {
		if place != nil {
			fields[i] = place(r)
		}
	}
	return fields
}

// only is for the form of a call that sends one item where another sends a list.
// It resets the list to one empty item, and returns that item.
func only[T any](list *[]T) *T {
	*list = make([]T, 1)
	return &(*list)[0]
}

func catalogName(r *request) any    { return &r.catalog }
func db(r *request) any             { return &r.database }
func name(r *request) any           { return &r.name }
func names(r *request) any          { return &r.names }
func pattern(r *request) any        { return &r.pattern }
func filter(r *request) any         { return &r.filter }
func limit(r *request) any          { return &r.limit }
func deleteData(r *request) any     { return &r.deleteData }
func cascade(r *request) any        { return &r.cascade }
func lenient(r *request) any        { return &r.lenient }
func needResult(r *request) any     { return &r.needResult }
func environment(r *request) any    { return metastore.Fields{&r.environment} }
func table(r *request) any          { return &r.table }
func values(r *request) any         { return &r.values }
func partitionName(r *request) any  { return &r.partitionName }
func partitionNames(r *request) any { return &r.partitionNames }
func expectedKey(r *request) any    { return &r.expectedKey }
func expectedValue(r *request) any  { return &r.expectedValue }
func withStatistics(r *request) any { return &r.withStatistics }

// method is a call that is served. A nil result is for one that returns nothing.
type method struct {
	arguments arguments
	handle    handler
}

type handler func(*request) (any, error)

// methods holds every call that is served. Each file adds its own.
var methods = map[string]method{}

// serve adds calls, with spaces between their names, that take the same arguments.
func serve(calls string, list arguments, handle handler) {
	for call := range strings.FieldsSeq(calls) {
		methods[call] = method{list, handle}
	}
}

// wrapped is for a call whose result is the first field of a struct.
func wrapped(handle handler) handler {
	return func(r *request) (any, error) {
		result, err := handle(r)
		return metastore.Fields{result}, err
	}
}

// addressed handles a call about one address.
type addressed func(*request, hive.Address) (any, error)

// located is for a call that names something with the database and name arguments.
func located(handle addressed) handler {
	return func(r *request) (any, error) { return r.handleAt(r.database, r.name, handle) }
}

// defined is for a call that names something only in the definition that it sends.
func defined(handle addressed) handler {
	return func(r *request) (any, error) {
		database := cmp.Or(r.table.Database, r.function.Database, r.databaseDefinition.Name)
		return r.handleAt(database, cmp.Or(r.table.Name, r.function.Name), handle)
	}
}

// handleAt takes the catalog from the call's arguments, or else from the one definition that it may have.
func (r *request) handleAt(database, name string, handle addressed) (any, error) {
	catalogName := cmp.Or(r.catalog, r.table.Catalog, r.function.Catalog, r.databaseDefinition.Catalog)
	at, err := r.address(catalogName, database, name)
	if err != nil {
		return nil, err
	}
	return handle(r, at)
}

// constant is for a call that asks about something of which Tarn has none.
func constant(result any) handler { return func(*request) (any, error) { return result, nil } }

// given turns a list that was left out into an empty one, where nil would mean "all".
func given(list []string) []string { return append([]string{}, list...) }

// defaultCatalog is what Hive 3 and 4 send when they are not told otherwise. It names no revision.
const defaultCatalog = "hive"

// splitUser takes the revision off a name such as etl@dev. A Kerberos name, service/host@REALM, has none.
func splitUser(user string) (author, revision string, found bool) {
	author, revision, found = strings.Cut(user, "@")
	if strings.Contains(author, "/") {
		return user, "", false
	}
	return author, revision, found
}

// address finds the revision for the names in a call: its catalog's, else the user's, else the
// listener's. The names themselves can still give another.
func (r *request) address(catalogName, database, name string) (at hive.Address, err error) {
	// Calls older than catalogs get one as @CATALOG#DATABASE, with ! for an empty name.
	if prefix, rest, found := strings.Cut(database, "#"); found && strings.HasPrefix(prefix, "@") {
		catalogName, database = prefix[1:], rest
		if rest == "!" {
			database = ""
		}
	}
	r.lastCatalog = cmp.Or(catalogName, r.lastCatalog)
	catalogName = cmp.Or(catalogName, defaultCatalog)
	at = hive.Address{Revision: r.binding.Revision, Catalog: catalogName, Database: database, Name: name}
	_, text, named := splitUser(r.user)
	if !strings.EqualFold(at.Catalog, defaultCatalog) {
		text, named = at.Catalog, true
	}
	if named {
		at.Revision, err = versioning.ParseRevision(text)
	}
	if err != nil {
		return at, catalog.Errorf(catalog.UnknownRevision,
			"a catalog's name, and what follows @ in a user's, is a revision: %w", err)
	}
	r.caller.CatalogRevision = at.Revision.String() // for a view that the call may write
	return at, nil
}

// within returns the address that an object has in a call about at. What it leaves out is at's.
func within(at hive.Address, database, name string) hive.Address {
	at.Database, at.Name = cmp.Or(database, at.Database), cmp.Or(name, at.Name)
	return at
}

// emptyStruct is for a call whose result is a struct without fields.
func emptyStruct(handle handler) handler {
	return func(r *request) (any, error) {
		_, err := handle(r)
		return metastore.Fields{}, err
	}
}

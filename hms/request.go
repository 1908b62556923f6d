package hms

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// request has a field for everything that any call can say. The protocol has up to five forms of each
// operation, which differ only in where they put these, so one handler serves them all.
type request struct {
	*session
	ctx    context.Context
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
	partition              metastore.Partition
	partitions             []metastore.Partition
	partitionColumns       []metastore.Column
	expressions            []struct{}

	withStatistics, merge, tableLevel bool
	columnName                        string
	columnNames                       []string
	statistics                        metastore.Statistics
	statisticsList                    []metastore.Statistics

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

// located is for a call that names something with the database and name arguments.
func located(handle func(*request, hive.Address) (any, error)) handler {
	return func(r *request) (any, error) {
		at, err := r.address(r.catalog, r.database, r.name)
		if err != nil {
			return nil, err
		}
		return handle(r, at)
	}
}

// constant is for a call that asks about something of which Tarn has none.
func constant(result any) handler { return func(*request) (any, error) { return result, nil } }

// upTo returns the first items of a list, as many as the call's limit allows.
func upTo[T any](r *request, items []T) []T {
	if r.limit != nil && *r.limit >= 0 {
		return items[:min(len(items), int(*r.limit))]
	}
	return items
}

// given turns a list that was left out into an empty one, where nil would mean "all".
func given(list []string) []string { return append([]string{}, list...) }

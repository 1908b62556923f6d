package hms

import (
	"cmp"

	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	function := func(r *request) any { return &r.function }
	serve("create_function", args(function), createFunction)
	serve("alter_function", args(db, name, function), alterFunction)
	serve("drop_function", args(db, name), located(dropFunction))
	serve("get_function", args(db, name), located(getFunction))
	serve("get_functions", args(db, name), located(functionNames))
	serve("get_functions_req", req(db, catalogName, name), located(getFunctions))
	serve("get_all_functions", nil, wrapped(located(allFunctions)))
}

func createFunction(r *request) (any, error) {
	at, err := r.address(r.function.Catalog, r.function.Database, r.function.Name)
	if err != nil {
		return nil, err
	}
	return nil, r.Hive.Functions.Create(r.ctx, r.caller, at, r.function)
}

func alterFunction(r *request) (any, error) {
	at, err := r.address(cmp.Or(r.catalog, r.function.Catalog), r.database, r.name)
	if err != nil {
		return nil, err
	}
	return nil, r.Hive.Functions.Alter(r.ctx, r.caller, at, within(at, r.function.Database, r.function.Name), r.function)
}

func dropFunction(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.Functions.Drop(r.ctx, r.caller, at)
}

func getFunction(r *request, at hive.Address) (any, error) {
	return r.Hive.Functions.Get(r.ctx, r.caller, at)
}

func namesOf(functions []metastore.Function) []string {
	names := make([]string, len(functions))
	for i, function := range functions {
		names[i] = function.Name
	}
	return names
}

func functionNames(r *request, at hive.Address) (any, error) {
	functions, err := r.Hive.Functions.List(r.ctx, r.caller, at)
	return namesOf(functions), err
}

func getFunctions(r *request, at hive.Address) (any, error) {
	functions, err := r.Hive.Functions.List(r.ctx, r.caller, at)
	return metastore.Fields{namesOf(functions), functions}, err
}

func allFunctions(r *request, at hive.Address) (any, error) {
	return inDatabases(r, at, func(at hive.Address) ([]metastore.Function, error) { return r.Hive.Functions.List(r.ctx, r.caller, at) })
}

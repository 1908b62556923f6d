package hms

import (
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	function := func(r *request) any { return &r.function }
	serve("create_function", args(function), defined(createFunction))
	serve("alter_function", args(db, name, function), located(alterFunction))
	serve("drop_function", args(db, name), located(dropFunction))
	serve("get_function", args(db, name), located(getFunction))
	serve("get_functions", args(db, name), located(functionNames))
	serve("get_functions_req", req(db, catalogName, name), located(getFunctions))
	serve("get_all_functions", nil, wrapped(located(allFunctions)))
}

func createFunction(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.Functions.Create(r.ctx, r.caller, at, r.function)
}

func alterFunction(r *request, at hive.Address) (any, error) {
	to := within(at, r.function.Database, r.function.Name)
	return nil, r.Hive.Functions.Alter(r.ctx, r.caller, at, to, r.function)
}

func dropFunction(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.Functions.Drop(r.ctx, r.caller, at)
}

func getFunction(r *request, at hive.Address) (any, error) {
	return r.Hive.Functions.Get(r.ctx, r.caller, at)
}

func namesOf(functions []metastore.Function) (names []string) {
	for _, function := range functions {
		names = append(names, function.Name)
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
	return r.Hive.Functions.Search(r.ctx, r.caller, at)
}

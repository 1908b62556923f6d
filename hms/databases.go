package hms

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
)

func init() {
	definition := func(r *request) any { return &r.databaseDefinition }
	// Hive 4's request to create one has the fields of a database.
	serve("create_database create_database_req", args(definition), defined(createDatabase))
	serve("get_database", args(db), located(getDatabase))
	serve("get_database_req", req(db, catalogName), located(getDatabase))
	serve("get_databases get_all_databases", args(db), located(databaseNames))
	serve("get_databases_req", req(catalogName, db), wrapped(located(getDatabases)))
	serve("alter_database", args(db, definition), located(alterDatabase))
	serve("alter_database_req", req(db, definition), located(alterDatabase))
	serve("drop_database", args(db, nil, cascade), located(dropDatabase))
	serve("drop_database_req", req(db, catalogName, lenient, nil, cascade), located(dropDatabase))
}

func createDatabase(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.Databases.Create(r.ctx, r.caller, at, r.databaseDefinition)
}

func getDatabase(r *request, at hive.Address) (any, error) {
	return r.Hive.Databases.Get(r.ctx, r.caller, at)
}

func databaseNames(r *request, at hive.Address) (any, error) {
	return r.Hive.Databases.List(r.ctx, r.caller, at)
}

func getDatabases(r *request, at hive.Address) (any, error) {
	return r.Hive.Databases.GetAll(r.ctx, r.caller, at)
}

func alterDatabase(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.Databases.Alter(r.ctx, r.caller, at, r.databaseDefinition)
}

func dropDatabase(r *request, at hive.Address) (any, error) {
	err := r.Hive.Databases.Drop(r.ctx, r.caller, at, r.cascade)
	if r.lenient && catalog.KindOf(err) == catalog.NoSuchNamespace {
		return nil, nil
	}
	return nil, err
}

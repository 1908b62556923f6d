package hms

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

func init() {
	var constraints arguments
	for i := range len(request{}.constraints) {
		constraints = append(constraints, func(r *request) any { return &r.constraints[i] })
	}
	serve("create_table create_table_with_environment_context", args(table), defined(createTable))
	serve("create_table_with_constraints", append(args(table), constraints...), defined(createTable))
	serve("create_table_req", req(append(args(table, nil), constraints...)...), defined(createTable))
	serve("translate_table_dryrun", req(table), previewTable)

	serve("get_table", args(db, name), located(getTable))
	serve("get_table_req", req(db, name, nil, catalogName, nil, nil, withStatistics), wrapped(located(getTable)))
	serve("get_table_objects_by_name", args(db, names), located(getTablesOrNone))
	serve("get_table_objects_by_name_req",
		req(db, names, nil, catalogName, nil, nil, nil, pattern), wrapped(located(getTablesReq)))
	serve("get_fields get_fields_with_environment_context", args(db, name), located(columns(false)))
	serve("get_fields_req", req(catalogName, db, name), wrapped(located(columns(false))))
	serve("get_schema get_schema_with_environment_context", args(db, name), located(columns(true)))
	serve("get_schema_req", req(catalogName, db, name), wrapped(located(columns(true))))

	serve("get_tables get_all_tables", args(db, name), located(tableNames))
	serve("get_tables_by_type", args(db, name, pattern), located(tableNamesOfType))
	serve("get_table_meta", args(db, name, func(r *request) any { return &r.types }), located(summaries))
	serve("get_table_names_by_filter", args(db, filter, limit), located(filterTables))

	serve("alter_table alter_table_with_environment_context", args(db, name, table, environment), located(alterTable))
	serve("alter_table_with_cascade", args(db, name, table, cascade), located(alterTable))
	serve("alter_table_req",
		req(catalogName, db, name, table, environment, nil, nil, nil, nil, expectedKey, expectedValue),
		emptyStruct(located(alterTable)))

	serve("drop_table drop_table_with_environment_context", args(db, name, deleteData), located(dropTable))
	serve("drop_table_req", req(catalogName, db, name, deleteData), located(dropTable))
	serve("truncate_table", args(db, name, partitionNames), located(truncate))
	serve("truncate_table_req", req(db, name, partitionNames, nil, nil, environment), emptyStruct(located(truncate)))
}

func createTable(r *request, at hive.Address) (any, error) {
	if slices.ContainsFunc(r.constraints[:], func(list []struct{}) bool { return len(list) > 0 }) {
		return nil, catalog.Invalidf("Hive's keys, defaults and other constraints are not supported: "+
			"create %s without them", at.Name)
	}
	return nil, r.Hive.TableChanges.Create(r.ctx, r.caller, at, r.table)
}

// previewTable tells Hive 4 where to write a new table's files. Its client leaves the catalog out of this
// one call, which would send a branch's files to main's directory.
func previewTable(r *request) (any, error) {
	at, err := r.address(cmp.Or(r.table.Catalog, r.lastCatalog), r.table.Database, r.table.Name)
	if err != nil {
		return nil, err
	}
	return r.Hive.TableChanges.Preview(r.ctx, r.caller, at, r.table)
}

func getTable(r *request, at hive.Address) (any, error) {
	return r.Hive.Tables.Get(r.ctx, r.caller, at, r.withStatistics)
}

func getTablesReq(r *request, at hive.Address) (any, error) {
	if r.names == nil && r.pattern == "" {
		return nil, catalog.Invalidf("the request has neither names of tables nor a pattern")
	}
	return r.Hive.Tables.GetAll(r.ctx, r.caller, at, r.names, r.pattern)
}

// getTablesOrNone is for the old call, which declares no exception.
func getTablesOrNone(r *request, at hive.Address) (any, error) {
	tables, err := r.Hive.Tables.GetAll(r.ctx, r.caller, at, r.names, "")
	if catalog.KindOf(err) == catalog.NoSuchNamespace {
		return []metastore.Table{}, nil
	}
	return tables, err
}

func columns(withKeys bool) addressed {
	return func(r *request, at hive.Address) (any, error) {
		table, err := r.Hive.Tables.Definition(r.ctx, r.caller, at)
		if withKeys {
			return slices.Concat(table.Storage.Columns, table.PartitionKeys), err
		}
		return table.Storage.Columns, err
	}
}

func tableNames(r *request, at hive.Address) (any, error) {
	return r.Hive.Tables.Names(r.ctx, r.caller, at)
}

func tableNamesOfType(r *request, at hive.Address) (any, error) {
	found, err := r.Hive.Tables.Summaries(r.ctx, r.caller, at, strings.Fields(r.pattern)...)
	var names []string
	for _, summary := range found {
		names = append(names, summary.Name)
	}
	return names, err
}

func summaries(r *request, at hive.Address) (any, error) {
	return r.Hive.Tables.Search(r.ctx, r.caller, at, r.types...)
}

func filterTables(r *request, at hive.Address) (any, error) {
	names, err := r.Hive.Tables.Filter(r.ctx, r.caller, at, r.filter)
	if r.limit != nil && *r.limit >= 0 {
		names = names[:min(len(names), int(*r.limit))]
	}
	return names, err
}

func alterTable(r *request, at hive.Address) (any, error) {
	alteration := hive.Alteration{
		To: within(at, r.table.Database, r.table.Name), Table: r.table,
		Cascade:       r.cascade || strings.EqualFold(r.environment["CASCADE"], "true"),
		ExpectedKey:   cmp.Or(r.expectedKey, r.environment["expected_parameter_key"]),
		ExpectedValue: cmp.Or(r.expectedValue, r.environment["expected_parameter_value"]),
	}
	return nil, r.Hive.TableChanges.Alter(r.ctx, r.caller, at, alteration)
}

func dropTable(r *request, at hive.Address) (any, error) {
	return nil, r.Hive.TableChanges.Drop(r.ctx, r.caller, at, r.deleteData)
}

func truncate(r *request, at hive.Address) (any, error) {
	// Hive says so once it has emptied an Iceberg table with a commit of its own.
	if strings.EqualFold(r.environment["truncateSkipDataDeletion"], "true") {
		_, err := r.Hive.Tables.Definition(r.ctx, r.caller, at)
		return nil, err
	}
	return nil, r.Hive.TableChanges.Truncate(r.ctx, r.caller, at, r.partitionNames)
}

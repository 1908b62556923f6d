package hms

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	maxUserBytes = 600
	statusAlive  = int32(2)
)

// settings are those that clients ask a metastore for, and that mean something here.
var settings = map[string]string{
	"hive.exec.default.partition.name":                metastore.NullPartition,
	"metastore.default.partition.name":                metastore.NullPartition,
	"hive.metastore.try.direct.sql":                   "true",
	"metastore.try.direct.sql":                        "true",
	"hive.metastore.partition.name.whitelist.pattern": "",
	"metastore.partition.name.whitelist.pattern":      "",
}

// The small calls that clients make on connecting, or before they show a table.
func init() {
	serve("set_ugi", args(name, names), setUser)
	serve("get_config_value", args(name, func(r *request) any { return &r.fallback }), configValue)
	serve("getMetaConf", args(name), metaConf)
	serve("getName", nil, constant("Tarn"))
	serve("getStatus", nil, constant(statusAlive))
	serve("flushCache", nil, constant(nil))
	serve("get_catalogs", nil, wrapped(catalogs))
	serve("get_catalog", req(catalogName), wrapped(located(describeCatalog)))

	// Tarn keeps no roles, grants, constraints or materialized views of Hive's.
	none := []struct{}{}
	serve("get_role_names get_materialized_views_for_rewriting", nil, constant([]string{}))
	serve("list_roles list_privileges get_all_materialized_view_objects_for_rewriting", nil, constant(none))
	serve("get_privilege_set", nil, constant(metastore.Fields{}))
	serve("get_all_table_constraints", nil, wrapped(constant(metastore.Fields{none, none, none, none, none, none})))
	serve(`get_role_grants_for_principal get_primary_keys get_foreign_keys get_unique_constraints
		get_not_null_constraints get_default_constraints get_check_constraints`, nil, constant(metastore.Fields{none}))
}

// setUser never fails: a client would go on regardless, on another branch than it meant.
func setUser(r *request) (any, error) {
	r.user = r.name
	if len(r.name) > maxUserBytes {
		r.user = "@(a user name that is too long)" // which is no revision, so every call is refused
	}
	return append(r.names, r.name), nil
}

func configValue(r *request) (any, error) {
	if value, known := settings[r.name]; known {
		return value, nil
	}
	if r.fallback == nil {
		return nil, nil
	}
	return *r.fallback, nil
}

func metaConf(r *request) (any, error) {
	if value, known := settings[r.name]; known {
		return value, nil
	}
	return nil, catalog.Invalidf("Invalid configuration key %.200s", r.name)
}

func catalogs(r *request) (any, error) {
	branches, err := r.Hive.Databases.Branches(r.ctx, r.caller)
	return append([]string{defaultCatalog}, branches...), err
}

func describeCatalog(r *request, at hive.Address) (any, error) {
	warehouse, err := r.Hive.Databases.Warehouse(r.ctx, r.caller, at.Revision)
	if catalog.KindOf(err) == catalog.UnknownRevision {
		err = catalog.Errorf(catalog.NoSuchNamespace, "No catalog %s: %w", at.Catalog, err)
	}
	return metastore.Fields{strings.ToLower(at.Catalog), "Tarn at " + at.Revision.String(), warehouse}, err
}

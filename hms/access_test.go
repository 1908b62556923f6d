package hms_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/cmd/server"
	"github.com/tarn-catalog/tarn/hms"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// callers has each principal after those that may do less.
var callers = []string{"", "outsider", "reader", "writer", "admin"}

// leastCaller lists the calls that each is the first to be served, without the endings of their forms.
var leastCaller = map[string]string{
	"outsider": `check_lock flushCache getMetaConf getName getStatus get_all_materialized_view_objects_for_rewriting get_all_table_constraints
		get_catalogs get_check_constraints get_config_value get_default_constraints get_foreign_keys get_materialized_views_for_rewriting
		get_not_null_constraints get_primary_keys get_privilege_set get_role_grants_for_principal get_role_names get_unique_constraints
		heartbeat list_privileges list_roles partition_name_has_valid_characters partition_name_to_spec partition_name_to_vals set_ugi
		unlock`,
	"reader": `fetch_partition_names get_aggr_stats_for get_all_databases get_all_functions get_all_tables get_catalog get_database get_databases
		get_fields get_function get_functions get_num_partitions_by_filter get_partition get_partition_by_name
		get_partition_column_statistics get_partition_names get_partition_names_ps get_partitions get_partitions_by_filter
		get_partitions_by_names get_partitions_ps get_partitions_statistics get_schema get_table get_table_column_statistics
		get_table_meta get_table_names_by_filter get_table_objects_by_name get_table_statistics get_tables get_tables_by_type show_locks`,
	"writer": `add_partition add_partitions alter_database alter_function alter_partition alter_partitions alter_table append_partition
		append_partition_by_name create_database create_function create_table delete_column_statistics delete_partition_column_statistics
		delete_table_column_statistics drop_database drop_function drop_partition drop_partition_by_name drop_partitions drop_table lock
		rename_partition set_aggr_stats_for translate_table_dryrun truncate_table update_partition_column_statistics
		update_table_column_statistics`,
}

func startServer(t *testing.T) *hms.Server {
	storage, err := files.Open(t.Context(), files.Config{Warehouse: t.TempDir()})
	require.NoError(t, err)
	db, err := postgres.Open(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	options := server.Options{Access: access.Config{Required: true}}
	backend, err := server.NewBackend(t.Context(), db, storage, slog.Default(), options)
	require.NoError(t, err)
	t.Cleanup(backend.Jobs.Stop)
	for name, right := range map[string]string{"reader": "read", "writer": "write", "admin": "admin"} {
		_, err := backend.Access.ChangeRole(t.Context(), catalog.Server, name, access.RoleChange{AddMembers: []string{name}, AddGrants: []access.Grant{{Right: right, Refs: "*", Namespaces: "*"}}})
		require.NoError(t, err)
	}
	return backend.NewMetastore(hms.Limits{}, nil)
}

func TestEveryCallHasARuleAndKeepsIt(t *testing.T) {
	server := startServer(t)
	table := metastore.Table{Database: "sales", Name: "t", PartitionKeys: []metastore.Column{{Name: "p", Type: "int"}}}
	for _, call := range hms.Calls() {
		least := slices.IndexFunc(callers, func(caller string) bool {
			return slices.Contains(strings.Fields(leastCaller[caller]), hms.Forms.ReplaceAllString(call, ""))
		})
		require.Positive(t, least, "%s has no rule", call)
		for level, caller := range callers {
			err := server.Try(hms.Binding{Principal: caller}, call, table)
			if caller == "" {
				assert.Equal(t, catalog.Unauthenticated, catalog.KindOf(err), call)
				continue
			}
			isRefused := err != nil && strings.Contains(err.Error(), "lacks the right")
			assert.Equal(t, level < least, isRefused, "%s by %s: %v", call, caller, err)
			assert.True(t, err == nil || catalog.KindOf(err).IsRefusal(), "%s by %s: %v", call, caller, err)
		}
	}
}

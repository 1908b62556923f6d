package metastore

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
)

// ExceptionType is the name of an exception's class.
type ExceptionType string

// The exceptions that methods declare.
const (
	Meta             ExceptionType = "MetaException"
	AlreadyExists    ExceptionType = "AlreadyExistsException"
	InvalidInput     ExceptionType = "InvalidInputException"
	InvalidObject    ExceptionType = "InvalidObjectException"
	InvalidOperation ExceptionType = "InvalidOperationException"
	NoSuchLock       ExceptionType = "NoSuchLockException"
	NoSuchObject     ExceptionType = "NoSuchObjectException"
	NoSuchTxn        ExceptionType = "NoSuchTxnException"
	TxnAborted       ExceptionType = "TxnAbortedException"
	TxnOpen          ExceptionType = "TxnOpenException"
	UnknownDB        ExceptionType = "UnknownDBException"
	UnknownTable     ExceptionType = "UnknownTableException"
)

// The errors of Thrift itself, which any method can end with.
const (
	UnknownMethod ExceptionType = "TApplicationException (unknown method)"
	ProtocolError ExceptionType = "TApplicationException (protocol error)"
	InternalError ExceptionType = "TApplicationException"
)

// Exception is what a call throws.
type Exception struct {
	Type    ExceptionType
	Message string `thrift:"1,required"`
}

func (e *Exception) Error() string { return string(e.Type) + ": " + e.Message }

// Thrown returns the type of the exception that an error is, or "".
func Thrown(err error) ExceptionType {
	if thrown, ok := errors.AsType[*Exception](err); ok {
		return thrown.Type
	}
	return ""
}

var applicationCodes = map[ExceptionType]int32{
	UnknownMethod: thrift.UNKNOWN_METHOD, ProtocolError: thrift.PROTOCOL_ERROR,
}

func applicationType(code int32) ExceptionType {
	for exception, known := range applicationCodes {
		if known == code {
			return exception
		}
	}
	return InternalError
}

// declared lists the exceptions of each method, in the order of their field ids.
var declared = map[string][]ExceptionType{}

func declare(methods string, exceptions ...ExceptionType) {
	for method := range strings.FieldsSeq(methods) {
		declared[method] = exceptions
	}
}

func init() {
	// Its first exception is a MetaException to Hive 2.3, which knows no second one.
	declare("get_partition_names", NoSuchObject)
	declare("create_database create_database_req", AlreadyExists, InvalidObject, Meta)
	declare(`create_table create_table_with_environment_context create_table_with_constraints create_table_req
		translate_table_dryrun create_function`, AlreadyExists, InvalidObject, Meta, NoSuchObject)
	declare(`add_partition add_partition_with_environment_context add_partitions add_partitions_req append_partition
		append_partition_with_environment_context append_partition_by_name
		append_partition_by_name_with_environment_context append_partition_req`, InvalidObject, AlreadyExists, Meta)
	declare(`alter_table alter_table_with_environment_context alter_table_with_cascade alter_table_req alter_partition
		alter_partitions alter_partitions_with_environment_context alter_partitions_req
		alter_partition_with_environment_context rename_partition rename_partition_req alter_function`,
		InvalidOperation, Meta)
	declare(`getMetaConf setMetaConf get_catalogs get_databases get_databases_req get_all_databases truncate_table
		truncate_table_req get_tables get_tables_by_type get_materialized_views_for_rewriting
		get_all_materialized_view_objects_for_rewriting get_table_meta get_all_tables
		partition_name_has_valid_characters partition_name_to_vals partition_name_to_spec get_functions
		get_functions_req get_all_functions get_role_names list_roles get_role_grants_for_principal get_privilege_set
		list_privileges set_ugi`, Meta)
	declare("get_table_objects_by_name_req get_table_names_by_filter", Meta, InvalidOperation, UnknownDB)
	declare(`alter_database alter_database_req get_table get_table_req get_partition get_partition_req
		get_partition_with_auth get_partition_by_name get_partitions_ps get_partitions_ps_with_auth_req
		get_partition_names_ps get_partition_names_ps_req get_partitions_by_filter get_partitions_by_filter_req
		get_num_partitions_by_filter get_partitions_by_names get_primary_keys get_foreign_keys get_unique_constraints
		get_not_null_constraints get_default_constraints get_check_constraints get_all_table_constraints get_function`,
		Meta, NoSuchObject)
	declare("get_partitions_by_names_req", Meta, NoSuchObject, InvalidObject)
	declare(`get_fields get_fields_with_environment_context get_fields_req get_schema
		get_schema_with_environment_context get_schema_req`, Meta, UnknownTable, UnknownDB)
	declare("heartbeat", NoSuchLock, NoSuchTxn, TxnAborted)
	declare("unlock", NoSuchLock, TxnOpen)
	declare(`update_table_column_statistics update_partition_column_statistics update_table_column_statistics_req
		update_partition_column_statistics_req set_aggr_stats_for`, NoSuchObject, InvalidObject, Meta, InvalidInput)
	declare("drop_database drop_database_req", NoSuchObject, InvalidOperation, Meta)
	declare(`get_catalog get_database get_database_req drop_table drop_table_with_environment_context drop_table_req
		drop_partition drop_partition_with_environment_context drop_partition_by_name
		drop_partition_by_name_with_environment_context drop_partition_req drop_partitions_req get_partitions
		get_partitions_req get_partitions_with_auth fetch_partition_names_req get_partitions_ps_with_auth
		get_table_statistics_req get_partitions_statistics_req get_aggr_stats_for drop_function`, NoSuchObject, Meta)
	declare(`get_table_column_statistics get_partition_column_statistics`,
		NoSuchObject, Meta, InvalidInput, InvalidObject)
	declare(`delete_partition_column_statistics delete_table_column_statistics delete_column_statistics_req`,
		NoSuchObject, Meta, InvalidObject, InvalidInput)
	declare("check_lock", NoSuchTxn, TxnAborted, NoSuchLock)
}

// Declares reports whether a method can throw a type of exception.
func Declares(method string, exception ExceptionType) bool { return exceptionID(method, exception) > 0 }

func exceptionID(method string, exception ExceptionType) int16 {
	return int16(slices.Index(declared[method], exception) + 1)
}

func exceptionType(method string, id int16) ExceptionType {
	if int(id) > len(declared[method]) {
		return Meta
	}
	return declared[method][id-1]
}

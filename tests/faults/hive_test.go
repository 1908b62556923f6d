//go:build faults

package faults

import (
	"errors"
	"slices"
	"strings"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// A Hive table's ledger is either its partitions or this parameter, which starts with its own name.
const ledgerParameter = "writes"

func hiveTable(name string) ms.Table {
	return ms.Table{
		Database: namespace, Name: name, Parameters: map[string]string{ledgerParameter: ledgerParameter},
		Storage: ms.Storage{Columns: []ms.Column{{Name: "id", Type: "bigint"}}}, PartitionKeys: []ms.Column{{Name: "p", Type: "string"}},
	}
}

// callThrift makes a call, and says what its reply allows a client to conclude.
func (c *client) callThrift(op *operation, method string, result any, arguments ...any) {
	var err error
	if c.metastore == nil {
		c.metastore, err = ms.Dial(c.t.Context(), c.server.thrift.address)
	}
	if err == nil {
		err = c.metastore.Call(c.t.Context(), method, result, arguments...)
	}
	switch thrown, isThrown := errors.AsType[*ms.Exception](err); {
	case err == nil:
		op.outcome = acknowledged
		return
	case !isThrown:
		op.outcome = unknown
		c.hangUp()
	case strings.Contains(thrown.Message, "has been modified"):
		op.outcome = conflicted
	case thrown.Type == ms.Meta || thrown.Type == ms.InternalError:
		op.outcome = unknown
	default:
		op.outcome = refused
		c.t.Errorf("%s was a good call, and got %v", method, err)
	}
	op.problem = err.Error()
}

func (c *client) hangUp() {
	if c.metastore != nil {
		_ = c.metastore.Close()
		c.metastore = nil
	}
}

func (c *client) getTable(l ledger) (table ms.Table, read operation) {
	read = c.record(operation{kind: reading, ledger: l.name}, func(op *operation) {
		c.callThrift(op, "get_table", &table, namespace, l.name)
		op.seen = strings.Fields(strings.TrimPrefix(table.Parameters[ledgerParameter], ledgerParameter))
	})
	return table, read
}

// alter swaps the parameter only if it is unchanged, as Iceberg's Hive catalog does.
func (c *client) alter(l ledger) {
	table, read := c.getTable(l)
	if read.outcome != acknowledged {
		return
	}
	id, old := c.newID(), table.Parameters[ledgerParameter]
	table.Parameters[ledgerParameter] = old + " " + id
	condition := ms.Fields{map[string]string{"expected_parameter_key": ledgerParameter, "expected_parameter_value": old}}
	c.record(operation{kind: altering, ledger: l.name, id: id, seen: read.seen}, func(op *operation) {
		c.callThrift(op, "alter_table_with_environment_context", nil, namespace, l.name, table, condition)
	})
}

func (c *client) listPartitions(l ledger) operation {
	return c.record(operation{kind: reading, ledger: l.name}, func(op *operation) {
		c.callThrift(op, "get_partition_names", &op.seen, namespace, l.name, int16(-1))
		for i, name := range op.seen {
			op.seen[i] = strings.TrimPrefix(name, "p=")
		}
		slices.Sort(op.seen)
	})
}

func (c *client) addPartition(l ledger) {
	c.record(operation{kind: adding, ledger: l.name, id: c.newID()}, func(op *operation) {
		c.callThrift(op, "add_partition", nil, ms.Partition{Database: namespace, Table: l.name, Values: []string{op.id}})
	})
}

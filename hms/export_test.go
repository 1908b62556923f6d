package hms

import (
	"maps"
	"regexp"
	"slices"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Forms matches the endings that tell the forms of one call apart.
var Forms = regexp.MustCompile(`(_req|_with_(environment_context|auth|cascade|constraints))+$`)

// Calls returns the names of the calls that are served.
func Calls() []string { return slices.Sorted(maps.Keys(methods)) }

// Try runs a call as if all of its arguments named a table and its partition p=1.
func (s *Server) Try(binding Binding, call string, table metastore.Table) error {
	partition := metastore.Partition{Database: table.Database, Table: table.Name, Values: []string{"1"}}
	statistics := metastore.Statistics{Of: metastore.StatisticsSubject{Database: table.Database, Table: table.Name, Partition: "p=1"}}
	r := &request{
		session:  &session{Server: s, binding: binding, user: "admin"},
		database: table.Database, name: table.Name, names: []string{table.Name}, pattern: "*", table: table,
		databaseDefinition: metastore.Database{Name: table.Database}, function: metastore.Function{Database: table.Database, Name: table.Name, Class: "C"},
		partitionName: "p=1", partitionNames: []string{"p=1"}, values: partition.Values, partitions: []metastore.Partition{partition},
		statistics: []metastore.Statistics{statistics},
		components: []lockComponent{{Type: 3, Database: table.Database, Table: table.Name}},
	}
	_, err := r.run(methods[call])
	return err
}

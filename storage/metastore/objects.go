// Package metastore speaks the Hive Metastore protocol: its objects, its exceptions and their encoding,
// for Tarn's Thrift door and for Tarn's calls to other metastores. It imports nothing else of Tarn's.
//
// One set of types serves Hive 2.3, 3.1 and 4, which no generated code does: each release requires
// fields that another leaves out. The JSON names of the objects are part of Tarn's stored format.
package metastore

// The values of Table.Type.
const (
	ManagedTable     = "MANAGED_TABLE"
	ExternalTable    = "EXTERNAL_TABLE"
	VirtualView      = "VIRTUAL_VIEW"
	MaterializedView = "MATERIALIZED_VIEW"
)

// Principal says what kind of thing an owner is.
type Principal int32

// The kinds of owner.
const (
	User Principal = iota + 1
	Role
	Group
)

// Database holds tables and functions.
type Database struct {
	Name        string            `thrift:"1" json:"name"`
	Description string            `thrift:"2" json:"description,omitempty"`
	Location    string            `thrift:"3" json:"location,omitempty"`
	Parameters  map[string]string `thrift:"4" json:"parameters,omitempty"`
	Owner       string            `thrift:"6" json:"owner,omitempty"`
	OwnerType   Principal         `thrift:"7,optional" json:"owner_type,omitempty"`
	Catalog     string            `thrift:"8" json:"-"`
}

// Column is a column of a table, or a key of its partitions.
type Column struct {
	Name    string  `thrift:"1" json:"name"`
	Type    string  `thrift:"2" json:"type"`
	Comment *string `thrift:"3" json:"comment,omitempty"`
}

// Storage says where the files of a table or partition are, and how to read them.
type Storage struct {
	Columns        []Column          `thrift:"1" json:"columns,omitempty"`
	Location       string            `thrift:"2" json:"location,omitempty"`
	InputFormat    string            `thrift:"3" json:"input_format,omitempty"`
	OutputFormat   string            `thrift:"4" json:"output_format,omitempty"`
	Compressed     bool              `thrift:"5" json:"compressed,omitempty"`
	Buckets        int32             `thrift:"6" json:"buckets,omitempty"`
	SerDe          SerDe             `thrift:"7" json:"serde,omitzero"`
	BucketColumns  []string          `thrift:"8" json:"bucket_columns,omitempty"`
	SortColumns    []Order           `thrift:"9" json:"sort_columns,omitempty"`
	Parameters     map[string]string `thrift:"10" json:"parameters,omitempty"`
	Skew           *Skew             `thrift:"11,required" json:"skew,omitzero"`
	SubDirectories bool              `thrift:"12" json:"sub_directories,omitempty"`
}

// SerDe names the class that turns a file's bytes into rows.
type SerDe struct {
	Name         string            `thrift:"1" json:"name,omitempty"`
	Library      string            `thrift:"2" json:"library,omitempty"`
	Parameters   map[string]string `thrift:"3" json:"parameters,omitempty"`
	Description  string            `thrift:"4" json:"description,omitempty"`
	Serializer   string            `thrift:"5" json:"serializer,omitempty"`
	Deserializer string            `thrift:"6" json:"deserializer,omitempty"`
	Type         int32             `thrift:"7,optional" json:"type,omitempty"`
}

// Order is a column that buckets are sorted by.
type Order struct {
	Column    string `thrift:"1" json:"column"`
	Ascending int32  `thrift:"2" json:"ascending"`
}

// Skew lists the values that a table has most rows for.
type Skew struct {
	Columns   []string       `thrift:"1" json:"columns,omitempty"`
	Values    [][]string     `thrift:"2" json:"values,omitempty"`
	Locations []SkewLocation `thrift:"3,map" json:"locations,omitempty"`
}

// IsZero keeps an empty Skew, which some clients send and others leave out, from being stored.
func (s *Skew) IsZero() bool { return s == nil || len(s.Columns)+len(s.Values)+len(s.Locations) == 0 }

// SkewLocation is the directory of the rows with some values.
type SkewLocation struct {
	Values   []string `json:"values"`
	Location string   `json:"location"`
}

// Table is a table or a view.
type Table struct {
	Name           string            `thrift:"1" json:"-"`
	Database       string            `thrift:"2" json:"-"`
	Owner          string            `thrift:"3" json:"owner,omitempty"`
	CreateTime     int32             `thrift:"4" json:"create_time,omitempty"`
	LastAccessTime int32             `thrift:"5" json:"last_access_time,omitempty"`
	Retention      int32             `thrift:"6" json:"retention,omitempty"`
	Storage        Storage           `thrift:"7" json:"storage,omitzero"`
	PartitionKeys  []Column          `thrift:"8" json:"partition_keys,omitempty"`
	Parameters     map[string]string `thrift:"9" json:"parameters,omitempty"`
	OriginalText   string            `thrift:"10" json:"original_text,omitempty"`
	ExpandedText   string            `thrift:"11" json:"expanded_text,omitempty"`
	Type           string            `thrift:"12" json:"type"`
	Temporary      bool              `thrift:"14,optional" json:"-"`
	RewriteEnabled bool              `thrift:"15" json:"rewrite_enabled,omitempty"`
	Catalog        string            `thrift:"17" json:"-"`
	OwnerType      Principal         `thrift:"18,optional" json:"owner_type,omitempty"`
	// Statistics is only filled in on request.
	Statistics *Statistics `thrift:"21" json:"-"`
}

// Partition is the part of a table that has one value for each partition key.
type Partition struct {
	Values         []string          `thrift:"1" json:"values"`
	Database       string            `thrift:"2" json:"-"`
	Table          string            `thrift:"3" json:"-"`
	CreateTime     int32             `thrift:"4" json:"create_time,omitempty"`
	LastAccessTime int32             `thrift:"5" json:"last_access_time,omitempty"`
	Storage        Storage           `thrift:"6" json:"storage,omitzero"`
	Parameters     map[string]string `thrift:"7" json:"parameters,omitempty"`
	Catalog        string            `thrift:"9" json:"-"`
	// Statistics is only filled in on request.
	Statistics *Statistics `thrift:"12" json:"-"`
}

// Function names a class that SQL can call.
type Function struct {
	Name       string     `thrift:"1" json:"-"`
	Database   string     `thrift:"2" json:"-"`
	Class      string     `thrift:"3" json:"class"`
	Owner      string     `thrift:"4" json:"owner,omitempty"`
	OwnerType  Principal  `thrift:"5,optional" json:"owner_type,omitempty"`
	CreateTime int32      `thrift:"6" json:"create_time,omitempty"`
	Type       int32      `thrift:"7,optional" json:"type,omitempty"`
	Resources  []Resource `thrift:"8" json:"resources,omitempty"`
	Catalog    string     `thrift:"9" json:"-"`
}

// Resource is a jar, file or archive that a function needs.
type Resource struct {
	Type int32  `thrift:"1" json:"type"`
	URI  string `thrift:"2" json:"uri"`
}

// Names that Hive gives a meaning to.
const (
	// NullPartition stands for NULL in a partition's values.
	NullPartition = "__HIVE_DEFAULT_PARTITION__"
	// MetadataParameter holds the metadata file of an Iceberg table.
	MetadataParameter  = "metadata_location"
	SymlinkInputFormat = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"
	ParquetSerDe       = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
	ORCSerDe           = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"
)

package manifest

import "fmt"

// newLayout returns the Avro schema of a manifest of new files, with the spec's fields in the spec's order.
func newLayout(version int, deletes bool, partition tupleType) layout {
	var fields []any
	if version >= 2 {
		fields = append(fields, requiredField("content", 134, "int"))
	}
	fields = append(fields,
		requiredField("file_path", 100, "string"),
		requiredField("file_format", 101, "string"),
		requiredField("partition", 102, partition.avroType()),
		requiredField("record_count", 103, "long"),
		requiredField("file_size_in_bytes", 104, "long"))
	if version == 1 {
		fields = append(fields, requiredField("block_size_in_bytes", 105, "long"))
	}
	fields = append(fields,
		optionalField("column_sizes", 108, mapByColumn(117, "long")),
		optionalField("value_counts", 109, mapByColumn(119, "long")),
		optionalField("null_value_counts", 110, mapByColumn(121, "long")),
		optionalField("nan_value_counts", 137, mapByColumn(138, "long")),
		optionalField("lower_bounds", 125, mapByColumn(126, "bytes")),
		optionalField("upper_bounds", 128, mapByColumn(129, "bytes")),
		optionalField("key_metadata", 131, "bytes"),
		optionalField("split_offsets", 132, listOf(133, "long")))
	if version >= 2 {
		fields = append(fields, optionalField("equality_ids", 135, listOf(136, "int")))
	}
	fields = append(fields, optionalField("sort_order_id", 140, "int"))
	if deletes {
		fields = append(fields, optionalField("referenced_data_file", 143, "string"))
	}
	if deletes && version >= 3 {
		fields = append(fields,
			optionalField("content_offset", 144, "long"),
			optionalField("content_size_in_bytes", 145, "long"))
	}
	l := layout(recordOf("manifest_entry",
		requiredField("status", 0, "int"),
		requiredField("data_file", 2, recordOf("r2", fields...))))
	l.upgrade(version, deletes)
	return l
}

func recordOf(name string, fields ...any) record {
	return record{"type": "record", "name": name, "fields": append([]any{}, fields...)}
}

func requiredField(name string, id int, kind any) record {
	return record{"name": name, "field-id": id, "type": kind}
}

func optionalField(name string, id int, kind any) record {
	return record{"name": name, "field-id": id, "type": []any{"null", kind}, "default": nil}
}

func listOf(elementID int, kind string) record {
	return record{"type": "array", "element-id": elementID, "items": kind}
}

func mapByColumn(keyID int, kind string) record {
	name := fmt.Sprintf("k%d_v%d", keyID, keyID+1)
	pair := recordOf(name, requiredField("key", keyID, "int"), requiredField("value", keyID+1, kind))
	return record{"type": "array", "logicalType": "map", "items": pair}
}

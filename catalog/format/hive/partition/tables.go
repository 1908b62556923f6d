package partition

import "strings"

const parameterField = "hive_filter_field_params__"

var tableFieldTypes = map[string]string{
	"hive_filter_field_owner__":       "string",
	"hive_filter_field_last_access__": "bigint",
	"hive_filter_field_tableName__":   "string",
	"hive_filter_field_tableType__":   "string",
}

// TableFilter reads a filter of get_table_names_by_filter. The result asks field for a table's fields
// by their full names. One that the table lacks fails every test, != included. A blank filter matches all.
func TableFilter(text string) (func(field func(name string) (value string, ok bool)) bool, error) {
	var fields []target
	indexes := map[string]int{}
	root, err := compile(text, func(name token) (target, *failure) {
		if i, seen := indexes[name.text]; seen {
			return fields[i], nil
		}
		field := target{Column: Column{name.text, tableFieldTypes[name.text]}, index: len(fields)}
		if key, found := strings.CutPrefix(name.text, parameterField); found && key != "" {
			field.Type, field.numbersAreText = "string", true
		}
		if field.Type == "" {
			return target{}, failAt(name.at, "%s is not a field of tables: use %sKEY, or hive_filter_field_ "+
				"and then owner__, last_access__, tableName__ or tableType__", name, parameterField)
		}
		fields, indexes[name.text] = append(fields, field), field.index
		return field, nil
	})
	if err != nil {
		return nil, err
	}
	return func(lookUp func(name string) (string, bool)) bool {
		cells := make([]cell, len(fields))
		for i, field := range fields {
			if value, ok := lookUp(field.Name); ok {
				cells[i] = kindOf(field.Type).cell(value)
			}
		}
		return root == nil || root.holds(cells)
	}, nil
}

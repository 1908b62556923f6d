package registry

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// statementBytes ends a statement early enough for one more partition to stay within Athena's 262,144.
const statementBytes = 200_000

// WriteDDL writes the statements that create a symlink table. They fail where the table exists, rather
// than mix two exports.
func WriteDDL(out *bytes.Buffer, t *Table) error {
	if err := CheckDefinition(t); err != nil {
		return err
	}
	name, definition := quoteName(t.Database)+"."+quoteName(t.Name), t.Definition
	fmt.Fprintf(out, "CREATE DATABASE IF NOT EXISTS %s;\n", quoteName(t.Database))
	fmt.Fprintf(out, "CREATE EXTERNAL TABLE %s %s", name, columnList(definition.Storage.Columns))
	parameters := maps.Clone(definition.Parameters)
	if comment := parameters["comment"]; comment != "" {
		fmt.Fprintf(out, "\nCOMMENT %s", quoteText(comment))
	}
	delete(parameters, "comment")
	delete(parameters, "EXTERNAL")
	if len(definition.PartitionKeys) > 0 {
		fmt.Fprintf(out, "\nPARTITIONED BY %s", columnList(definition.PartitionKeys))
	}
	storage := definition.Storage
	fmt.Fprintf(out, "\nROW FORMAT SERDE %s", quoteText(storage.SerDe.Library))
	out.WriteString(properties("WITH SERDEPROPERTIES", storage.SerDe.Parameters))
	fmt.Fprintf(out, "\nSTORED AS INPUTFORMAT %s", quoteText(storage.InputFormat))
	fmt.Fprintf(out, "\nOUTPUTFORMAT %s", quoteText(storage.OutputFormat))
	fmt.Fprintf(out, "\nLOCATION %s%s;\n", quoteText(storage.Location), properties("TBLPROPERTIES", parameters))

	for rest := t.Partitions; len(rest) > 0; {
		start := out.Len()
		fmt.Fprintf(out, "ALTER TABLE %s ADD", name)
		for count := 0; len(rest) > 0 && count < writeBatch && out.Len()-start < statementBytes; count++ {
			pairs := make([]string, len(definition.PartitionKeys))
			for i, key := range definition.PartitionKeys {
				pairs[i] = quoteName(key.Name) + " = " + quoteText(rest[0].Values[i])
			}
			fmt.Fprintf(out, "\n  PARTITION (%s) LOCATION %s", strings.Join(pairs, ", "), quoteText(rest[0].Location))
			rest = rest[1:]
		}
		out.WriteString(";\n")
	}
	return nil
}

func columnList(columns []metastore.Column) string {
	lines := make([]string, len(columns))
	for i, column := range withShortComments(columns) {
		quoted, _ := quoteType(column.Type) // CheckDefinition has passed it
		lines[i] = quoteName(column.Name) + " " + quoted
		if column.Comment != nil {
			lines[i] += " COMMENT " + quoteText(*column.Comment)
		}
	}
	return indented(lines)
}

func properties(clause string, values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, quoteText(name)+" = "+quoteText(values[name]))
	}
	return "\n" + clause + " " + indented(lines)
}

func indented(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// quoteText keeps a literal on one line, so that a statement ends exactly where a line ends in a semicolon.
func quoteText(text string) string {
	var quoted strings.Builder
	for i, r := range text {
		switch {
		case r == '\'' || r == '\\':
			quoted.WriteString(`\` + string(r))
		// Hive replaces ${variables} before it parses.
		case unicode.IsControl(r) || strings.HasPrefix(text[i:], "${"):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return "'" + quoted.String() + "'"
}

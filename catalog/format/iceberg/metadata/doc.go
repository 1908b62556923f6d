// Package metadata models Iceberg table metadata (formats 1 to 3) and view metadata, and applies
// the requirements and updates of the Iceberg REST protocol to them.
//
// Whatever it accepts, Apache Iceberg's Java library can read, and whatever it does not understand
// it carries through unchanged. Many messages match Java's, because clients look for them.
//
// Parsed values are shared between goroutines and must not be changed: clone a table, and replace
// its elements rather than edit them.
//
// The package does no I/O and imports only catalog and rows/datatype, not iceberg-go.
package metadata

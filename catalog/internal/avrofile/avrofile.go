// Package avrofile describes the start of an Avro file, for those who edit it before the library reads the rest.
package avrofile

import "github.com/twmb/avro"

// Header comes before a file's blocks.
type Header struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

// HeaderSchema encodes and decodes a Header.
var HeaderSchema = avro.MustParse(`{"type":"record","name":"header","fields":[
	{"name":"magic","type":{"type":"fixed","name":"magic","size":4}},
	{"name":"meta","type":{"type":"map","values":"bytes"}},
	{"name":"sync","type":{"type":"fixed","name":"sync","size":16}}]}`)

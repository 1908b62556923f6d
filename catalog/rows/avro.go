package rows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/avrofile"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const (
	avroMagic          = "Obj\x01"
	maxAvroHeaderBytes = 64 << 20
	maxAvroBlockBytes  = 256 << 20
)

// avroCodecs has all that Iceberg's writers offer.
var avroCodecs = []string{"null", "deflate", "snappy", "zstandard"}

func isAvro(remote io.ReaderAt) bool {
	start, _ := io.ReadAll(io.NewSectionReader(remote, 0, int64(len(avroMagic)))) // a failed read ends the job
	return string(start) == avroMagic
}

// openAvro returns a decoder of a file's rows under their plain type, which avroTranslator explains.
func openAvro(remote *io.SectionReader) (*ocf.Reader, *avroType, error) {
	header, headerBytes, err := readAvroHeader(remote)
	if err != nil {
		return nil, nil, err
	}
	if codec, isGiven := header.Meta["avro.codec"]; isGiven && !slices.Contains(avroCodecs, string(codec)) {
		return nil, nil, catalog.Invalidf("it is compressed with %q, and Tarn reads only %q", codec, avroCodecs)
	}
	var written avroSchema
	if err := json.Unmarshal(header.Meta["avro.schema"], &written); err != nil {
		return nil, nil, fmt.Errorf("its schema is damaged: %w", err)
	}
	translator := avroTranslator{named: map[string]avroDefinition{}}
	root, plain, err := translator.translate(&written, "")
	if err != nil {
		return nil, nil, err
	}
	if root.kind != datatype.Struct || written.branches != nil {
		return nil, nil, catalog.Invalidf("its rows are not records")
	}
	header.Meta["avro.schema"], err = json.Marshal(plain)
	if err != nil {
		return nil, nil, err
	}
	start, err := avrofile.HeaderSchema.Encode(&header)
	if err != nil {
		return nil, nil, err
	}
	blocks := io.NewSectionReader(remote, headerBytes, remote.Size()-headerBytes)
	buffered := bufio.NewReaderSize(blocks, int(min(blocks.Size(), readBufferBytes)))
	decoder, err := ocf.NewReader(io.MultiReader(bytes.NewReader(start), buffered),
		ocf.WithSchemaOpts(avro.WithLaxNames(nil)),
		ocf.WithMaxBlockBytes(maxAvroBlockBytes), ocf.WithMaxDecompressedBlockBytes(maxAvroBlockBytes))
	return decoder, root, err
}

// readAvroHeader tries ever more bytes, since a header does not state its length.
func readAvroHeader(remote *io.SectionReader) (avrofile.Header, int64, error) {
	for length := int64(64 << 10); ; length *= 4 {
		var header avrofile.Header
		start := make([]byte, min(length, remote.Size()))
		if _, err := remote.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
			return header, 0, err
		}
		rest, err := avrofile.HeaderSchema.Decode(start, &header)
		if err == nil {
			return header, int64(len(start) - len(rest)), nil
		}
		if length >= min(remote.Size(), maxAvroHeaderBytes) {
			return header, 0, fmt.Errorf("its header is damaged: %w", err)
		}
	}
}

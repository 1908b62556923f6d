package rows

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// In a file, a deletion vector is its length, a magic number, a bitmap and a checksum. All but the bitmap take 4 bytes.
const vectorFieldBytes = 4

// readVector returns a vector as Iceberg frames it.
func readVector(host *childprocess.Host, file DeleteFile) ([]byte, error) {
	if file.Inline != nil {
		return withoutPadding(framed(file.Inline)), nil
	}
	remote, err := host.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer host.Close(file.Path)
	blob, err := io.ReadAll(io.NewSectionReader(remote, file.Offset, file.Bytes))
	if file.MayBePadded {
		blob = withoutPadding(blob)
	}
	return blob, err
}

func framed(vector []byte) []byte {
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(vector))), vector...)
	return binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(vector))
}

// withoutPadding leaves a damaged vector as it is, for its reader to report.
func withoutPadding(blob []byte) []byte {
	if len(blob) < 3*vectorFieldBytes {
		return blob
	}
	vector := blob[vectorFieldBytes : len(blob)-vectorFieldBytes]
	if !bytes.Equal(framed(vector), blob) {
		return blob
	}
	length, err := roaring64.New().ReadFrom(bytes.NewReader(vector[vectorFieldBytes:]))
	if err != nil {
		return blob
	}
	return framed(vector[:vectorFieldBytes+length])
}

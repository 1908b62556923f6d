package metadata

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
)

// StatisticsFile is a file of table or partition statistics. It is written back as it was read, so
// only parsing makes a valid one.
type StatisticsFile struct {
	SnapshotID int64
	Path       string

	raw []byte
}

// EncryptionKey is a wrapped key. It is written back as it was read, so only parsing makes a valid one.
type EncryptionKey struct {
	ID string

	raw []byte
}

func (f *StatisticsFile) write(w *writer) { w.raw(f.raw) }
func (k *EncryptionKey) write(w *writer)  { w.raw(k.raw) }

// For returns the same file as the statistics of another snapshot.
func (f *StatisticsFile) For(snapshotID int64) *StatisticsFile {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(f.raw, &fields) // it has been parsed before
	fields["snapshot-id"] = strconv.AppendInt(nil, snapshotID, 10)
	raw, _ := json.Marshal(fields)
	return &StatisticsFile{snapshotID, f.Path, raw}
}

func readPartitionStatistics(v value) *StatisticsFile {
	o := v.object()
	o.get("file-size-in-bytes").long()
	return &StatisticsFile{o.get("snapshot-id").long(), o.get("statistics-path").text(), v.raw}
}

// readStatistics reads what partition statistics have, and checks the rest.
func readStatistics(v value) *StatisticsFile {
	file, o := readPartitionStatistics(v), v.object()
	o.get("file-footer-size-in-bytes").long()
	for _, blob := range list(o.get("blob-metadata"), value.object) {
		blob.get("type").text()
		blob.get("snapshot-id").long()
		blob.get("sequence-number").long()
		blob.get("fields").ints()
		optional(blob.get("properties"), value.textMap)
	}
	return file
}

func readEncryptionKey(v value) *EncryptionKey {
	o := v.object()
	key := &EncryptionKey{o.get("key-id").text(), v.raw}
	if !validBase64(o.get("encrypted-key-metadata").text()) {
		v.check(invalid("Invalid encryption key %s: encrypted-key-metadata is not base64", key.ID))
	}
	nullable(o.get("encrypted-by-id"), value.text)
	optional(o.get("properties"), value.textMap)
	return key
}

// validBase64 follows Java, which needs no padding and, unlike Go, allows no line breaks.
func validBase64(text string) bool {
	encoding := base64.RawStdEncoding
	if strings.HasSuffix(text, "=") {
		encoding = base64.StdEncoding
	}
	_, err := encoding.DecodeString(text)
	return err == nil && !strings.ContainsAny(text, "\r\n")
}

package metadata

import (
	"bytes"
	"slices"
)

// Each version of a table repeats the snapshots of the one before. Parsing those again would make a look at all
// versions cost the square of their number, so they are compared as text, and cut out.

const (
	snapshotsKey   = `"snapshots":[`
	snapshotLogKey = `"snapshot-log":[`
	// historyKeyBytes reach past the id of the first snapshot.
	historyKeyBytes = 128
)

// SeenSnapshots is the text of the first snapshots of a metadata file, one on each line.
type SeenSnapshots = []byte

// HistoryKey is equal for metadata files whose snapshots begin alike.
func HistoryKey(data []byte) string {
	_, snapshots, _ := bytes.Cut(data, []byte(snapshotsKey))
	return string(snapshots[:min(len(snapshots), historyKeyBytes)])
}

// ParseUnseen is ParseTable for one who lists files. The table may lack snapshots that are in seen, and its log of
// snapshots, so it is fit for nothing else. Then it is not validated either. all has the whole file's snapshots.
func ParseUnseen(data []byte, seen SeenSnapshots) (table *Table, all SeenSnapshots, err error) {
	head, rest, _ := bytes.Cut(data, []byte(snapshotsKey))
	for line := range bytes.Lines(seen) {
		end := len(line) - 1
		if len(rest) <= end || rest[end] != ',' || !bytes.Equal(rest[:end], line[:end]) {
			break
		}
		rest, all = rest[len(line):], seen[:len(all)+len(line)]
	}
	if len(all) > 0 {
		table, err = decode(slices.Concat(head, []byte(snapshotsKey), withoutLog(rest)), "table metadata", readFields)
	}
	if len(all) == 0 || err != nil {
		all = nil
		table, err = ParseTable(data)
	}
	if err != nil {
		return nil, nil, err
	}
	all = slices.Clip(all)
	for _, snapshot := range table.Snapshots {
		all = append(append(all, snapshot.raw...), '\n')
	}
	return table, all, nil
}

// withoutLog empties a log of snapshots that holds no list and no text but its keys.
func withoutLog(text []byte) []byte {
	head, rest, _ := bytes.Cut(text, []byte(snapshotLogKey))
	log, tail, isFound := bytes.Cut(rest, []byte("]"))
	if !isFound || bytes.IndexByte(log, '[') >= 0 || bytes.Contains(log, []byte(`:"`)) {
		return text
	}
	return slices.Concat(head, []byte(snapshotLogKey+"]"), tail)
}

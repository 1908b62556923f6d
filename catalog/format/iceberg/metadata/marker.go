package metadata

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"
)

// A streaming writer notes each batch in the summary of its snapshot. Before it commits a batch, it looks
// for its own newest marker among the ancestors of the branch's head, and skips what that covers.
const (
	sparkQueryKey      = "spark.sql.streaming.queryId"
	sparkEpochKey      = "spark.sql.streaming.epochId"
	flinkJobKey        = "flink.job-id"
	flinkOperatorKey   = "flink.operator-id"
	flinkCheckpointKey = "flink.max-committed-checkpoint-id"
	// The control topic and the consumer group follow.
	kafkaOffsetsPrefix = "kafka.connect.offsets."
)

// StreamWriter is a Spark query, an operator of a Flink job, or a Kafka Connect sink.
type StreamWriter struct {
	// Key is the summary key of the writer's marker.
	Key          string
	ID, Operator string
}

// Markers holds the progress of streaming writers, as each of them spells it.
type Markers map[StreamWriter]string

// Markers returns those in the snapshot's own summary.
func (s *Snapshot) Markers() Markers {
	markers := Markers{}
	for key, value := range s.Summary {
		switch {
		case key == sparkEpochKey:
			markers[StreamWriter{Key: key, ID: s.Summary[sparkQueryKey]}] = value
		case key == flinkCheckpointKey:
			markers[StreamWriter{key, s.Summary[flinkJobKey], s.Summary[flinkOperatorKey]}] = value
		case strings.HasPrefix(key, kafkaOffsetsPrefix):
			markers[StreamWriter{Key: key}] = value
		}
	}
	return markers
}

// CheckpointsFiles reports whether a writer stores the names of files before it commits them. Spark writes them again.
func (w StreamWriter) CheckpointsFiles() bool { return w.Key != sparkEpochKey }

// WithoutMarkers returns a copy of the snapshot that speaks for no writer.
func (s *Snapshot) WithoutMarkers() *Snapshot {
	plain := *s
	plain.Summary = maps.Clone(s.Summary)
	maps.DeleteFunc(plain.Summary, func(key, _ string) bool { return isStreamKey(key) })
	return &plain
}

// isStreamKey reports whether a summary key is one by which a streaming writer knows its own snapshots.
func isStreamKey(key string) bool {
	return strings.HasPrefix(key, "spark.sql.streaming.") || strings.HasPrefix(key, "flink.") ||
		strings.HasPrefix(key, "kafka.connect.")
}

// Markers returns what the writers to one of the table's own branches find. Those at their Start are left out.
func (t *Table) Markers(branch string) Markers {
	markers := Markers{}
	for _, s := range t.Ancestry(branch) {
		for writer, marker := range s.Markers() {
			if _, hasNewer := markers[writer]; !hasNewer {
				markers[writer] = marker
			}
		}
	}
	maps.DeleteFunc(markers, func(writer StreamWriter, marker string) bool { return marker == writer.Start() })
	return markers
}

// Ancestry returns the snapshot of one of the table's own refs and its ancestors, newest first.
func (t *Table) Ancestry(ref string) []*Snapshot {
	head, exists := t.Refs[ref]
	if !exists {
		return nil
	}
	return ancestry(t.SnapshotsByID(), head.SnapshotID)
}

// Start returns the marker that means the same to the writer as none.
func (w StreamWriter) Start() string {
	if strings.HasPrefix(w.Key, kafkaOffsetsPrefix) {
		return "{}"
	}
	return "-1"
}

// Progress returns a number that grows with each of the writer's batches, and is negative at its Start.
func (w StreamWriter) Progress(marker string) int64 {
	number, err := strconv.ParseInt(marker, 10, 64)
	if err == nil {
		return number
	}
	var offsets map[string]int64 // by partition of the control topic
	if json.Unmarshal([]byte(marker), &offsets) != nil || len(offsets) == 0 {
		return -1
	}
	var sum int64
	for _, offset := range offsets {
		sum += offset
	}
	return sum
}

// Summary returns the entries by which the writer finds a marker.
func (w StreamWriter) Summary(marker string) map[string]string {
	summary := map[string]string{w.Key: marker}
	switch w.Key {
	case sparkEpochKey:
		summary[sparkQueryKey] = w.ID
	case flinkCheckpointKey:
		summary[flinkJobKey] = w.ID
	}
	if w.Operator != "" {
		summary[flinkOperatorKey] = w.Operator
	}
	return summary
}

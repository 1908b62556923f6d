package deltalog

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// readOnlyFeature is a writer feature that no engine knows. The protocol has readers ignore such a one,
// and writers refuse the table. Their message shows its name.
const readOnlyFeature = "readOnlyTagOrCommit-writeToABranch"

// impliedFeatures lists, by writer version, the features that came with it before they had names.
var impliedFeatures = [][]string{
	2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"}, 6: {"identityColumns"},
}

// ReadOnly returns the commit after which engines read a table as before, and refuse to write it.
func ReadOnly(s *State, now time.Time) []byte {
	info := map[string]any{
		"timestamp": now.UnixMilli(), "operation": "UPGRADE PROTOCOL", "operationParameters": map[string]string{},
		"readVersion": s.Version, "isolationLevel": "Serializable", "isBlindAppend": true, "engineInfo": "Tarn",
		"userMetadata": "A tag or commit is read-only",
	}
	if s.Metadata.Configuration["delta.enableInCommitTimestamps"] == "true" {
		info["inCommitTimestamp"] = now.UnixMilli()
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	_ = encoder.Encode(map[string]any{"commitInfo": info}) // strings and numbers cannot fail
	_ = encoder.Encode(map[string]any{"protocol": readOnlyProtocol(*s.Protocol)})
	return lines.Bytes()
}

func readOnlyProtocol(p Protocol) Protocol {
	var features []string
	if p.WriterFeatures != nil {
		features = slices.Clone(*p.WriterFeatures)
	} else {
		features = slices.Concat(impliedFeatures[:min(max(p.MinWriter+1, 0), len(impliedFeatures))]...)
		features = slices.DeleteFunc(features, func(name string) bool { return name == "columnMapping" })
		// Trino wants column mapping in both lists or in neither.
		if p.MinReader == 2 {
			features = append(features, "columnMapping")
			p.MinReader, p.ReaderFeatures = 3, &[]string{"columnMapping"}
		}
	}
	features = append(features, readOnlyFeature)
	p.MinWriter, p.WriterFeatures = 7, &features
	return p
}

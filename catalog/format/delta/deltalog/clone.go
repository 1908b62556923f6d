package deltalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Trino changes rows in files outside a table's directory only if version 0 says that the table is a clone, and names
// a table under whose location they lie.

// AsClone returns the first commit of a log, as the clone of a source. If commit is nil, the log begins with a later
// checkpoint. The result then has no protocol, so a reader that overlooks the checkpoint fails.
func AsClone(commit []byte, source string, now time.Time) ([]byte, error) {
	asClone := func(info []byte) ([]byte, error) {
		parameters := map[string]string{"source": source, "isShallow": "true"}
		info, err := withFields(info, map[string]any{"operation": "CLONE", "operationParameters": parameters})
		return fmt.Appendf(nil, `{"commitInfo":%s}`, info), err
	}
	hasInfo := false
	edited, err := editCommit(CommitName(0), commit, func(line []byte, a action) ([]byte, error) {
		if len(a.Info) == 0 || string(a.Info) == "null" {
			return line, nil
		}
		hasInfo = true
		return asClone(a.Info)
	})
	if hasInfo || err != nil {
		return edited, err
	}
	first, err := asClone(fmt.Appendf(nil, `{"timestamp":%d,"engineInfo":%q}`, now.UnixMilli(), engineName))
	return slices.Concat(first, []byte("\n"), edited), err
}

// CloneSource returns the only commit of such a source: a table without rows, which no engine may write or vacuum.
func CloneSource(id string) []byte {
	const schema = `{"type":"struct","fields":[{"name":"none","type":"string","nullable":true,"metadata":{}}]}`
	protocol := Protocol{MinReader: 1, MinWriter: tableFeatureVersion, WriterFeatures: &[]string{readOnlyFeature}}
	metadata := filled(&Metadata{ID: id, Format: format{Provider: "parquet"}, Schema: schema})
	metadata.CreatedTime = new(int64(0))
	first, _ := json.Marshal(map[string]any{"protocol": protocol}) // strings and numbers cannot fail
	second, _ := json.Marshal(map[string]any{"metaData": metadata})
	return fmt.Appendf(nil, "%s\n%s\n", first, second)
}

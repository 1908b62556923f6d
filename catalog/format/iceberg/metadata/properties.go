package metadata

import (
	"maps"
	"strconv"
)

const (
	formatVersionProperty    = "format-version"
	compressionProperty      = "write.parquet.compression-codec"
	previousVersionsProperty = "write.metadata.previous-versions-max"
	defaultPreviousVersions  = 100
)

// reservedProperties are shown by engines as properties but are never stored by a new table.
var reservedProperties = []string{
	formatVersionProperty, "uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary",
	"current-snapshot-timestamp-ms", "current-schema", "default-partition-spec", "default-sort-order",
}

// countProperties are parsed by Java on every commit, so a bad value would block its own repair.
var countProperties = []string{
	previousVersionsProperty, "commit.retry.num-retries", "commit.retry.min-wait-ms",
	"commit.retry.max-wait-ms", "commit.retry.total-timeout-ms",
}

func checkCountProperties(properties map[string]string) error {
	for _, key := range countProperties {
		if text, ok := properties[key]; ok && intProperty(properties, key, -1) < 0 {
			return invalid("Table property %s must have non negative integer value, not %.80q", key, text)
		}
	}
	return nil
}

func checkPropertySizes(properties map[string]string) error {
	for key, text := range properties {
		if len(key) > maxKeyBytes || len(text) > maxStringBytes {
			return invalid("Invalid property %.80s: a name may have %d bytes and a value %d",
				key, maxKeyBytes, maxStringBytes)
		}
	}
	return nil
}

func intProperty(properties map[string]string, key string, fallback int) int {
	n, err := strconv.ParseInt(properties[key], 10, 32)
	if err != nil {
		return fallback
	}
	return int(n)
}

// currentOrLegacy also takes the key that early Java clients sent.
func currentOrLegacy(o object, current, legacy string) value {
	if !o.get(current).present() && o.get(legacy).present() {
		return o.get(legacy)
	}
	return o.get(current)
}

func removeProperties(properties map[string]string, keys []string) {
	for _, key := range keys {
		delete(properties, key)
	}
}

func newTableProperties(requested map[string]string) map[string]string {
	properties := map[string]string{compressionProperty: "zstd"}
	maps.Copy(properties, requested)
	removeProperties(properties, reservedProperties)
	return properties
}

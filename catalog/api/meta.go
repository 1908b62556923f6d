package api

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// serverMeta starts the keys that the server writes, and acts on. No other door takes metadata.
const serverMeta = "tarn."

var fullCommitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// checkMeta refuses a request's body that has metadata under serverMeta.
func checkMeta(body any) error {
	note, hasNote := body.(interface{ Metadata() map[string]string })
	if !hasNote {
		return nil
	}
	meta := note.Metadata()
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		if strings.HasPrefix(key, serverMeta) && !isProvenance(body, key, meta[key]) {
			return catalog.Errorf(catalog.Invalid,
				"invalid metadata key %.100q: all under %q is the server's, so choose another key", key, serverMeta)
		}
	}
	return nil
}

// isProvenance knows what the Python client records of a transaction and of a pin. The server acts on neither.
func isProvenance(body any, key, value string) bool {
	switch body.(type) {
	case *client.MergeRequest:
		return key == "tarn.inputs" && fullCommitID.MatchString(value)
	case *client.NewRef:
		return key == "tarn.source"
	}
	return false
}

package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	maxBodyBytes = 1 << 20
	// serverMeta starts the keys that the server writes, and acts on. No other door takes metadata.
	serverMeta = "tarn."
)

var fullCommitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// bindBody fills a struct, and returns its note. It refuses metadata under serverMeta.
func bindBody(from io.Reader, into reflect.Value) (note client.Note, err error) {
	body, limit := into.Addr().Interface(), maxBodyBytes
	switch body := body.(type) {
	case *client.ImportRequest:
		limit = client.MaxImportBytes
	case *client.Retention:
		body.Seconds = -1 // leaving it out must not mean that nothing is kept
	}
	if err := decode(from, limit, body); err != nil {
		return note, err
	}
	if field := into.FieldByName("Note"); field.IsValid() {
		note = field.Interface().(client.Note)
	}
	for _, key := range slices.Sorted(maps.Keys(note.Meta)) {
		if strings.HasPrefix(key, serverMeta) && !isProvenance(body, key, note.Meta[key]) {
			return note, catalog.Errorf(catalog.Invalid,
				"invalid metadata key %.100q: all under %q is the server's, so choose another key", key, serverMeta)
		}
	}
	return note, nil
}

// decode refuses unknown fields: a misspelt dry_run must not merge.
func decode(from io.Reader, limit int, into any) error {
	body, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	switch {
	case len(body) > limit:
		return catalog.Errorf(catalog.TooLarge, "the request's body is over the limit of %d bytes", limit)
	case err != nil:
		return catalog.Errorf(catalog.Invalid, "the request's body did not arrive: %w", err)
	case !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{':
		return catalog.Errorf(catalog.Invalid, "malformed JSON: the body must be one object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return catalog.Errorf(catalog.Invalid, "invalid request: %q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return catalog.Errorf(catalog.Invalid, "invalid request: %w", err)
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

package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// optionalRevision is main for an empty text.
func optionalRevision(text string) (versioning.Revision, error) {
	if text == "" {
		return versioning.Revision{}, nil
	}
	return versioning.ParseRevision(text)
}

func requiredRevision(field, text string) (versioning.Revision, error) {
	if text == "" {
		return versioning.Revision{}, errMissing(field)
	}
	return versioning.ParseRevision(text)
}

// expectedRevision is nil for an empty text.
func expectedRevision(text string) (*versioning.Revision, error) {
	if text == "" {
		return nil, nil
	}
	rev, err := versioning.ParseRevision(text)
	return &rev, err
}

func errMissing(field string) error {
	return catalog.Errorf(catalog.Invalid, "invalid request: %q is missing", field)
}

// commitOr returns the commit that a page token names or, without one, rev.
func commitOr(commit string, rev versioning.Revision) (versioning.Revision, error) {
	if commit == "" {
		return rev, nil
	}
	return versioning.ParseRevision(commit)
}

// nameAt reads a name, which may be empty. Its revision is a page token's commit, or else its own, or else revision.
func nameAt(text, revision, commit string) (name catalog.Name, rev versioning.Revision, err error) {
	rev, err = optionalRevision(revision)
	if text != "" && err == nil {
		name, rev, err = catalog.ParseName(text, rev)
	}
	if err != nil {
		return nil, rev, err
	}
	rev, err = commitOr(commit, rev)
	return name, rev, err
}

// plainName reads a name that has no revision.
func plainName(text string) (catalog.Name, error) {
	name, rev, err := catalog.ParseName(text, versioning.Revision{})
	if err == nil && rev != (versioning.Revision{}) {
		return nil, catalog.Errorf(catalog.Invalid, "invalid name %q: it takes no revision here", text)
	}
	return name, err
}

// parseAll reads each of some texts.
func parseAll[T any](texts []string, parse func(string) (T, error)) (parsed []T, err error) {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}

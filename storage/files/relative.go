package files

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Relative returns the path of location below folder, which is empty if they are the same. It goes by
// the text alone: all schemes of one store are alike, and trailing and doubled slashes don't count.
// It is not ok if location is outside, or if either is malformed or has a . or .. segment.
func Relative(folder, location string) (name string, ok bool) {
	outerStore, outer, outerOK := segments(folder)
	innerStore, inner, innerOK := segments(location)
	if !outerOK || !innerOK || outerStore != innerStore || len(inner) < len(outer) ||
		!slices.Equal(outer, inner[:len(outer)]) {
		return "", false
	}
	return strings.Join(inner[len(outer):], "/"), true
}

// Contains reports whether location is folder, or lies in it. See Relative.
func Contains(folder, location string) bool {
	_, within := Relative(folder, location)
	return within
}

// Standard spells a location with the scheme that every engine knows: s3 for s3a and s3n, and file with
// three slashes. It changes nothing else.
func Standard(location string) string {
	if strings.HasPrefix(location, "s3://") || strings.HasPrefix(location, "file:///") {
		return location
	}
	at, err := parseLocation(location)
	if err != nil {
		return location
	}
	if services[at.scheme] == amazonS3 {
		at.scheme = "s3"
	}
	return at.String()
}

// segments returns the zero bucketID for the local disk.
func segments(location string) (in bucketID, parts []string, ok bool) {
	at, err := parseLocation(location)
	if err != nil {
		return in, nil, false
	}
	if at.scheme != localScheme {
		top, err := parseObject(address{scheme: at.scheme, authority: at.authority})
		in = top.bucketID
		if err != nil || in.service == 0 {
			return in, nil, false
		}
	}
	parts = strings.FieldsFunc(at.path, func(r rune) bool { return r == '/' })
	return in, parts, !slices.Contains(parts, ".") && !slices.Contains(parts, "..")
}

// Canonical returns a text that is equal for the spellings of one place, and has a slash before each segment.
// Unlike Relative it resolves . and .., by the text alone. It is not ok if location is malformed.
func Canonical(location string) (text string, ok bool) {
	in, parts, _ := segments(location)
	if parts == nil {
		return "", false
	}
	text = strings.TrimSuffix(path.Clean("/"+strings.Join(parts, "/")), "/")
	if in.service != 0 {
		text = strconv.Itoa(int(in.service)) + ":" + in.name + "@" + in.account + "." + in.domain + text
	}
	return text, true
}

package versioning

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxRefNameBytes  = 200
	maxRevisionBytes = 300
)

// Revision names a commit: a ref or a commit id's prefix, then optionally @{TIME}, then any number
// of ~N. The zero Revision is the default branch.
type Revision struct {
	name string
	at   string // what ParseTime accepts, or empty
	back uint64
	text string
}

var (
	revisionPattern = regexp.MustCompile(`^([^@~]*)(?:@\{([^}]*)\})?((?:~[0-9]*)*)$`)
	refNamePattern  = regexp.MustCompile(`^[A-Za-z0-9._/-]+$`)
	agoPattern      = regexp.MustCompile(`^([0-9]{1,4})[ .]?(s|m|h|d|w|(?:second|minute|hour|day|week)s?)(?:[ .]ago)?$`)
	agoUnits        = map[byte]time.Duration{
		's': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour,
	}
)

// UnmarshalText is ParseRevision.
func (r *Revision) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRevision(string(text))
	return err
}

// ParseRevision parses a revision without looking it up.
func ParseRevision(text string) (Revision, error) {
	if len(text) > maxRevisionBytes {
		return Revision{}, fmt.Errorf("%w revision: %d bytes, and the limit is %d",
			ErrInvalid, len(text), maxRevisionBytes)
	}
	parts := revisionPattern.FindStringSubmatchIndex(text)
	if parts == nil || !refNamePattern.MatchString(text[:parts[3]]) {
		return Revision{}, fmt.Errorf("%w revision %q: expected a branch, a tag, a commit id, REV~N or REF@{TIME}",
			ErrInvalid, text)
	}
	rev := Revision{name: text[:parts[3]], text: text}
	if parts[4] >= 0 {
		rev.at = text[parts[4]:parts[5]]
		if _, err := ParseTime(rev.at, time.Time{}); err != nil {
			return Revision{}, err
		}
	}
	for _, step := range strings.Split(text[parts[6]:], "~")[1:] {
		count, err := strconv.ParseUint(cmp.Or(step, "1"), 10, 40)
		if err != nil {
			return Revision{}, fmt.Errorf("%w revision %q: ~%s is too far back", ErrInvalid, text, step)
		}
		rev.back += count
	}
	return rev, nil
}

// String returns the revision as it was written.
func (r Revision) String() string { return cmp.Or(r.text, r.Start()) }

// Start returns the ref's name or the id that the revision starts from.
func (r Revision) Start() string { return cmp.Or(r.name, DefaultBranch) }

// ParseTime reads a time as revisions spell it: 2026-03-01, 2026-03-01 14:30[:05], RFC 3339, or a
// distance before now such as "2 hours ago" or "90m". Without an offset it is UTC.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if parts := agoPattern.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		count, _ := strconv.Atoi(parts[1]) // the pattern admits four digits at most
		return now.Add(-time.Duration(count) * agoUnits[parts[2][0]]), nil
	}
	// Clients that lower-case names send a t and a z.
	normal := strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), "T", " ", 1)
	for _, clock := range []string{"", " 15:04", " 15:04:05"} {
		for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700"} {
			if at, err := time.Parse(time.DateOnly+clock+zone, normal); err == nil {
				return at, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%w time %q: write it like 2026-03-01, 2026-03-01T14:30:00Z or \"2 hours ago\"",
		ErrInvalid, text)
}

// validateRefName applies the rules for a new ref. Beyond its characters, they keep a name from
// reading as a flag, a range, a relative path or a full commit id.
func validateRefName(name string) error {
	var reason string
	switch {
	case len(name) > maxRefNameBytes:
		return fmt.Errorf("%w ref name: %d bytes, and the limit is %d", ErrInvalid, len(name), maxRefNameBytes)
	case !refNamePattern.MatchString(name):
		reason = "use ASCII letters, digits and . _ - /"
	case name[0] == '-':
		reason = "it cannot start with -"
	case strings.Contains(name, ".."):
		reason = "it cannot contain .."
	case len(name) == 2*len(CommitID{}) && isHex(name):
		reason = "it looks like a commit id"
	}
	for part := range strings.SplitSeq(name, "/") {
		if reason == "" && (part == "" || part[0] == '.' || part[len(part)-1] == '.') {
			reason = "a part between slashes cannot be empty, or start or end with a dot"
		}
	}
	if reason != "" {
		return fmt.Errorf("%w ref name %q: %s", ErrInvalid, name, reason)
	}
	return nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

// Time returns the time in a revision of the form REF@{TIME}, and false for any other.
func (r Revision) Time(now time.Time) (time.Time, bool) {
	if r.at == "" {
		return time.Time{}, false
	}
	at, _ := ParseTime(r.at, now) // ParseRevision has checked it
	return at, r.back == 0
}

package catalog

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxNameDepth = 16
	maxPartBytes = 255
)

// StateNamespace is the name under which Tarn shows its own state as tables. Nothing can be stored there.
const StateNamespace = "tarn"

// ErrStateNamespace is the refusal of a write to it.
var ErrStateNamespace = Invalidf(
	"the namespace %s is reserved for Tarn's branches, tags and history, which are read-only tables", StateNamespace)

// StateColumn is a column of a table in StateNamespace. Type is string, long, timestamptz, or a list or map of strings.
type StateColumn struct{ Name, Type string }

// StateRow has a value for each column: nil, a string, a number, a time.Time, a []string or a map[string]string.
type StateRow []any

// Address names a table or view at a revision.
type Address struct {
	Revision versioning.Revision
	Name     Name
}

// Name is the full name of a namespace, table or view, outermost part first. Names keep their case
// and match without regard to it.
type Name []string

// Parent returns the namespace that holds the name. It is empty at the top.
func (n Name) Parent() Name { return slices.Clip(n[:max(len(n)-1, 0)]) }

// Last returns the innermost part.
func (n Name) Last() string { return n[len(n)-1] }

// Child returns the name of something inside n.
func (n Name) Child(part string) Name { return append(slices.Clip(n), part) }

// Within reports whether n is other, or lies at any depth inside it.
func (n Name) Within(other Name) bool { return strings.HasPrefix(n.Key(), other.Key()) }

// IsState reports whether n is the StateNamespace.
func (n Name) IsState() bool { return len(n) == 1 && fold(n[0]) == StateNamespace }

// Key returns a string that is equal for names that match, and that sorts them.
func (n Name) Key() string {
	var key strings.Builder
	for _, part := range n {
		key.WriteString(fold(part))
		key.WriteByte(partEnd)
	}
	return key.String()
}

// fold is part of the stored format. It is lower-casing, made to agree with Java's, which has two
// small sigmas and keeps the dot of a capital İ.
func fold(part string) string { return strings.ToLower(javaLowerCase.Replace(part)) }

var javaLowerCase = strings.NewReplacer("ς", "σ", "İ", "i\u0307")

// String spells the name as ParseName reads it.
func (n Name) String() string {
	parts := slices.Clone(n)
	for i, part := range parts {
		if strings.ContainsAny(part, ".`\" ") {
			parts[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(parts, ".")
}

// Validate checks that something could have the name.
func (n Name) Validate() error {
	if len(n) == 0 || len(n) > maxNameDepth {
		return Invalidf("invalid name: it has %d parts, and must have 1 to %d", len(n), maxNameDepth)
	}
	for _, part := range n {
		switch {
		case len(part) > maxPartBytes:
			return Invalidf("invalid name %.40q...: %d bytes, and the limit is %d", part, len(part), maxPartBytes)
		case part == "":
			return Invalidf("invalid name %q: a part is empty", n.String())
		case !utf8.ValidString(part) || strings.ContainsFunc(part, unicode.IsControl):
			return Invalidf("invalid name %q: it must be UTF-8 text without control characters", part)
		case strings.Contains(part, "@"):
			return Invalidf("invalid name %q: @ is reserved for naming a revision", part)
		}
	}
	return nil
}

// ValidateTable refuses a name that lacks a namespace.
func (n Name) ValidateTable() error {
	if len(n) < 2 {
		return Invalidf("invalid table name %q: expected NAMESPACE.TABLE", n.String())
	}
	return nil
}

// A part is in backticks, in double quotes, or bare. A bare one may end in a revision, dots and all.
var namePart = regexp.MustCompile("^(?:`((?:[^`]|``)*)`|\"((?:[^\"]|\"\")*)\"|([^.`\"@]*))")

// ParseName reads a dotted name as people type it. A part that holds a dot or a quote goes in
// backticks or double quotes. The whole may end in @REV, which then replaces fallback.
func ParseName(text string, fallback versioning.Revision) (Name, versioning.Revision, error) {
	var name Name
	for rest := text; ; rest = rest[1:] {
		match := namePart.FindStringSubmatch(rest)
		name = append(name, strings.ReplaceAll(match[1], "``", "`")+strings.ReplaceAll(match[2], `""`, `"`)+match[3])
		rest = rest[len(match[0]):]
		if rest == "" || rest[0] == '@' {
			name[len(name)-1] += rest
			return SplitRevision(name, fallback)
		}
		if rest[0] != '.' {
			return nil, fallback, Invalidf("invalid name %q: quote a whole part, as in sales.`q1.final`", text)
		}
	}
}

// SplitRevision takes @REV off the parts of a name, and validates what remains. The revision on the
// innermost part that has one wins, and fallback serves if none has.
func SplitRevision(parts []string, fallback versioning.Revision) (Name, versioning.Revision, error) {
	name, rev := Name(slices.Clone(parts)), fallback
	for i, part := range parts {
		if bare, text, found := strings.Cut(part, "@"); found {
			var err error
			rev, err = versioning.ParseRevision(text)
			if err != nil {
				return nil, fallback, Invalidf("in the name %.300q, @ starts a revision: %w", part, err)
			}
			name[i] = bare
		}
	}
	return name, rev, name.Validate()
}

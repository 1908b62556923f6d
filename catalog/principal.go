package catalog

import (
	"regexp"
	"slices"
	"strings"
)

// Right is what a grant allows. Each includes those before it.
type Right int

// The rights. Merge also covers reverts, restores and cherry-picks.
const (
	Read Right = iota + 1
	Write
	Merge
	Admin
)

var rightNames = []string{Read: "read", Write: "write", Merge: "merge", Admin: "admin"}

func (r Right) String() string { return rightNames[r] }

// ParseRight reads what String spells.
func ParseRight(text string) (Right, error) {
	if i := slices.Index(rightNames, text); i > 0 {
		return Right(i), nil
	}
	return 0, Invalidf("invalid right %.40q: it must be read, write, merge or admin", text)
}

// Grant gives a right on the namespaces that match a pattern, and all in them, on the refs that match
// another. In a pattern, * stands for any text: in a ref's name, or in one part of a namespace's.
type Grant struct {
	Right     Right
	Refs      string
	Namespace Name
}

// Principal is who has been authenticated, with all that its roles grant.
type Principal struct {
	Name   string
	Grants []Grant
}

// everyRef matches only the patterns that match every name.
const everyRef = "*"

// scope is the patterns of the namespaces on which a principal has some right.
type scope []Name

func (p *Principal) scope(right Right, ref string) (s scope) {
	for _, grant := range p.Grants {
		if grant.Right >= right && MatchPattern(grant.Refs, ref) {
			s = append(s, grant.Namespace)
		}
	}
	return s
}

// covers reports whether a namespace, or every one that matches a pattern, is in the scope.
func (s scope) covers(namespace Name) bool {
	return slices.ContainsFunc(s, func(pattern Name) bool {
		return len(pattern) <= len(namespace) && slices.EqualFunc(pattern, namespace[:len(pattern)], MatchPattern)
	})
}

// leadsInto reports whether a namespace is in the scope, or on the way there.
func (s scope) leadsInto(namespace Name) bool {
	return slices.ContainsFunc(s, func(pattern Name) bool {
		depth := min(len(pattern), len(namespace))
		return slices.EqualFunc(pattern[:depth], namespace[:depth], MatchPattern)
	})
}

func (s scope) isEverything() bool { return s.covers(Name{"*"}) }

// namespaceOf returns the namespace whose grants decide about an entry.
func namespaceOf(kind Kind, name Name) Name {
	if kind == Namespace {
		return name
	}
	return name.Parent()
}

var refPattern = regexp.MustCompile(`^[A-Za-z0-9._/*-]{1,200}$`)

// IsRefPattern reports whether a pattern has only what a ref's name can have, and *.
func IsRefPattern(pattern string) bool { return refPattern.MatchString(pattern) }

// MatchPattern ignores case. A * in the text is matched only by one in the pattern, so a pattern that
// matches another matches all that the other does.
func MatchPattern(pattern, text string) bool {
	pieces, text := strings.Split(fold(pattern), "*"), fold(text)
	if len(pieces) == 1 {
		return pieces[0] == text
	}
	text, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, pieces[len(pieces)-1])
}

func errDenied(p *Principal, right Right, kind Kind, name Name, revision string) error {
	return Errorf(Forbidden, "%s lacks the right %s on the namespace %s at %s",
		p.Name, right, namespaceOf(kind, name), revision)
}

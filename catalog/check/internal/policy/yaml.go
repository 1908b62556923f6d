package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSteps bounds how many values are read, which aliases could multiply.
const maxSteps = 200_000

// reader notes each mistake with its line, and goes on.
type reader struct {
	problems []problem
	steps    int
}

type problem struct {
	line int
	text string
}

func (r *reader) report(at *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, problem{at.Line, fmt.Sprintf(format, args...)})
}

func (r *reader) err() error {
	const shown = 20
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []error
	for _, p := range slices.Compact(r.problems) {
		if len(lines) < shown {
			lines = append(lines, fmt.Errorf("line %d: %s", p.line, p.text))
		}
	}
	return errors.Join(lines...)
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func (r *reader) resolve(node *yaml.Node) *yaml.Node {
	r.steps++
	if r.steps == maxSteps {
		r.report(node, "the file has over %d values", maxSteps)
	}
	if node.Kind == yaml.AliasNode && r.steps < maxSteps {
		return node.Alias
	}
	return node
}

// value is what a key holds. Its node is nil if the key is absent.
type value struct {
	*reader
	key  string
	node *yaml.Node
}

func (v value) isSet() bool { return v.node != nil }

func (v value) refuse(format string, args ...any) {
	v.report(v.node, "%s %s", v.key, fmt.Sprintf(format, args...))
}

// mapping is a value that holds keys.
type mapping struct {
	value
	values map[string]*yaml.Node
}

func (v value) mapping(keys ...string) mapping {
	m := mapping{v, map[string]*yaml.Node{}}
	if v.isSet() && v.node.Kind != yaml.MappingNode {
		v.refuse("must be lines of the form KEY: VALUE, with the keys %s", strings.Join(keys, ", "))
		m.node = nil
	} else if v.isSet() {
		m.add(v.node, keys, 0)
	}
	return m
}

func (m mapping) add(node *yaml.Node, keys []string, depth int) {
	const maxMerges = 8
	var merged []*yaml.Node
	lineOf := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, content := pair[0], m.resolve(pair[1])
		switch {
		case key.Tag == "!!merge" && content.Kind == yaml.MappingNode && depth < maxMerges:
			merged = append(merged, content)
		case !slices.Contains(keys, key.Value):
			m.report(key, "unknown key %.60q in %s; the keys are %s", key.Value, m.key, strings.Join(keys, ", "))
		case lineOf[key.Value] != 0:
			m.report(key, "%s was already set on line %d", key.Value, lineOf[key.Value])
		case m.values[key.Value] == nil:
			m.values[key.Value] = content
		}
		lineOf[key.Value] = key.Line
	}
	for _, other := range merged {
		m.add(other, keys, depth+1)
	}
}

func (m mapping) get(key string) value { return value{m.reader, key, m.values[key]} }

func (m mapping) need(key string) value {
	if m.isSet() && m.values[key] == nil {
		m.refuse("needs %s", key)
	}
	return m.get(key)
}

// text returns a scalar as it was typed, so that 007 and no stay what they are.
func (v value) text() string {
	switch {
	case !v.isSet():
	case v.node.Kind != yaml.ScalarNode:
		v.refuse("must be one value; put it in quotes if it has brackets or a colon")
	case isNull(v.node) || strings.TrimSpace(v.node.Value) == "":
		v.refuse("has no value")
	default:
		return v.node.Value
	}
	return ""
}

func (v value) word() string { return strings.TrimSpace(v.text()) }

// items takes a single value for a list of one.
func (v value) items() (items []value) {
	switch {
	case !v.isSet():
		return nil
	case v.node.Kind != yaml.SequenceNode:
		return []value{v}
	case len(v.node.Content) == 0:
		v.refuse("is an empty list")
	}
	for _, item := range v.node.Content {
		items = append(items, value{v.reader, v.key, v.resolve(item)})
		if v.steps >= maxSteps {
			return nil
		}
	}
	return items
}

// words takes commas outside quotes for a list without its brackets.
func (v value) words() (words []string) {
	for _, item := range v.items() {
		text := item.word()
		if isPlain := item.node.Style == 0; !isPlain || !strings.Contains(text, ",") {
			words = append(words, text)
			continue
		}
		for part := range strings.SplitSeq(text, ",") {
			if word := strings.TrimSpace(part); word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

func (v value) flag() (isTrue bool) {
	if v.text() != "" && v.node.Decode(&isTrue) != nil {
		v.refuse("must be true or false")
	}
	return isTrue
}

package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tarn-catalog/tarn/catalog/yamlfile"
)

const maxFileBytes = 1 << 20

// readFile applies a YAML file to settings, and reports every key that is wrong.
func readFile(path string, settings []setting) error {
	root, err := parseFile(path)
	if err != nil {
		return fmt.Errorf("config file %s: %w", path, err)
	}
	if root == nil {
		return nil
	}
	var problems []error
	report := func(at *yaml.Node, format string, args ...any) {
		problems = append(problems,
			fmt.Errorf("config file %s: line %d: %s", path, at.Line, fmt.Sprintf(format, args...)))
	}
	if root.Kind != yaml.MappingNode {
		report(root, "expected lines of the form KEY: VALUE")
		return problems[0]
	}
	var names []string
	for _, s := range settings {
		names = append(names, s.name)
	}
	lineOf := map[string]int{}
	for pair := range slices.Chunk(root.Content, 2) {
		key, name := pair[0], pair[0].Value
		index := slices.Index(names, name)
		if index < 0 {
			report(key, "unknown key %q; the keys are %s", name, strings.Join(names, ", "))
		} else if first := lineOf[name]; first != 0 {
			report(key, "%s was already set on line %d", name, first)
		} else if err := settings[index].setFromNode(pair[1], filepath.Dir(path)); err != nil {
			report(key, "%s %v", name, err)
		}
		lineOf[name] = key.Line
	}
	return errors.Join(problems...)
}

// parseFile returns the file's only document, or nil if it has none.
func parseFile(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the path
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxFileBytes)
	}
	if strings.TrimSpace(string(data)) == "" { // as after a failed copy, which would start a server without its auth
		return nil, errors.New("it is empty; if it is meant to set nothing, say so in a # comment")
	}
	return yamlfile.Parse(string(data))
}

func (s setting) setFromNode(node *yaml.Node, base string) error {
	items := []*yaml.Node{node}
	if s.list != nil && node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		switch {
		case item.Tag == "!!null":
			return errors.New("has no value")
		case s.list != nil && item.Tag != "!!str":
			return errors.New("must be a string or a list of strings")
		case s.text != nil && item.Tag != "!!str", s.duration != nil && item.Kind != yaml.ScalarNode:
			return errors.New("must be a string")
		case item.Kind != yaml.ScalarNode:
			return errors.New("must be true or false")
		}
		values = append(values, strings.TrimSpace(item.Value))
	}
	return s.set(values, base)
}

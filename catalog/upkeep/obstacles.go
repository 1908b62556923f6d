package upkeep

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// obstacle says why a table is not compacted, or returns "".
func (s *Service) obstacle(ctx context.Context, table format.Version, isAsked bool) (string, error) {
	facts := s.config.Formats.Of(table.Entry).Facts()
	switch {
	case facts.Compactor == nil || table.Entry.IsViewStorage:
		return fmt.Sprintf("it is a %s table, which only its engines compact", facts.Title), nil
	case table.Entry.IsForeign:
		return fmt.Sprintf("its files are not Tarn's until `tarn table adopt %s`", table.Entry.Name), nil
	case !isAsked:
		if reason, err := s.turnedOff(ctx, table); reason != "" || err != nil {
			return reason, err
		}
	}
	return facts.Compactor.Obstacle(ctx, table, isAsked)
}

// turnedOff goes by the table's property, or else by that of the nearest namespace that has it.
func (s *Service) turnedOff(ctx context.Context, table format.Version) (string, error) {
	upkeep := s.config.Formats.Of(table.Entry).Facts().Upkeep
	value, err := upkeep.Property(ctx, table.Entry, format.CompactionProperty)
	name := table.Entry.Name
	for value == "" && len(name) > 1 && err == nil {
		var namespace *catalog.Entry
		name = name.Parent()
		namespace, err = table.Reader.Whole().FindNamespace(ctx, name)
		if namespace != nil {
			value = namespace.Properties[format.CompactionProperty]
		}
	}
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "", "on", "true":
		return "", err
	case "off", "false":
		return fmt.Sprintf("%s is off on %s", format.CompactionProperty, name), nil
	}
	return fmt.Sprintf("%s is %.40q on %s, and must be on or off", format.CompactionProperty, value, name), nil
}

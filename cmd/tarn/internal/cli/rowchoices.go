package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

var preferences = []string{string(client.Source), string(client.Target), string(client.Both)}

// addRowFlags declares what a command that merges can be told of rows.
func (a *app) addRowFlags(cmd *cobra.Command, key *map[string][]string, prefer *map[string]client.Side, shown *int) {
	flags := cmd.Flags()
	flags.Var(keyFlag(key), "key", "the columns that identify a table's rows: `NS.T=COL,...`; repeatable")
	flags.Var(preferFlag(prefer), "prefer", "settle only the rows that conflict: `NS.T=source|target|both`; repeatable")
	flags.Var(limitFlag(shown), "conflict-rows", "show `N` conflicting rows of each table (default 10)")
	completeFlag(cmd, "key", a.completeTableAnd(nil))
	completeFlag(cmd, "prefer", a.completeTableAnd(preferences))
}

func keyFlag(keys *map[string][]string) *parsedFlag {
	var given map[string]string
	return &parsedFlag{parse: func(text string) error {
		table, list := cutTable(text)
		columns := strings.Split(list, ",")
		for i, column := range columns {
			columns[i] = strings.TrimSpace(column)
		}
		if table == "" || slices.Contains(columns, "") {
			return errors.New("expected NS.T=COL, or NS.T=COL,COL for several columns")
		}
		if *keys == nil {
			*keys = map[string][]string{}
		}
		(*keys)[table] = columns
		return addPair(&given, table, strings.Join(columns, ","))
	}}
}

func preferFlag(prefer *map[string]client.Side) *parsedFlag {
	return &parsedFlag{parse: func(text string) error {
		table, side := cutSide(text)
		if table == "" || !slices.Contains(preferences, string(side)) {
			return errors.New("expected NS.T=source, NS.T=target or NS.T=both")
		}
		return addPair(prefer, table, side)
	}}
}

// cutTable splits NS.T=VALUE at the last sign, since a table's name may hold one. Without any, both are empty.
func cutTable(text string) (table, value string) {
	i := strings.LastIndex(text, "=")
	if i < 0 {
		return "", ""
	}
	return strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
}

// cutSide is cutTable for a side, in any case.
func cutSide(text string) (table string, side client.Side) {
	table, value := cutTable(text)
	return table, client.Side(strings.ToLower(value))
}

// completeTableAnd completes NS.T=VALUE: first the table, and then one of some values.
func (a *app) completeTableAnd(values []string) cobra.CompletionFunc {
	// The argument of these commands may be a range or a request's number, so it cannot say where to look.
	tables := a.complete(func(ctx context.Context, _ []string) []string { return a.tablesAtArgument(ctx, nil) })
	return func(cmd *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		if table, start := cutTable(typed); table != "" {
			for _, value := range values {
				if strings.HasPrefix(value, start) {
					offers = append(offers, table+"="+value)
				}
			}
			return offers, cobra.ShellCompDirectiveNoFileComp
		}
		names, directive := tables(cmd, args, typed)
		for _, name := range names {
			offers = append(offers, name+"=")
		}
		return offers, directive | cobra.ShellCompDirectiveNoSpace
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// withAuthor gives cmd the flag --author.
func (a *app) withAuthor(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&a.author, "author", "", "record `NAME` as the author (TARN_AUTHOR, default: your user name)")
	return cmd
}

// addNoteFlags declares the flags of a command that makes a commit or a ref.
func (a *app) addNoteFlags(cmd *cobra.Command, note *client.Note) {
	a.withAuthor(cmd)
	cmd.Flags().StringVarP(&note.Message, "message", "m", "", "describe the change with `TEXT`")
	cmd.Flags().Var(metaFlag(&note.Meta), "meta", "record `KEY=VALUE`, such as a run id; repeatable")
}

// addRevisionFlag declares a flag whose value goes through orCheckedOut.
func (a *app) addRevisionFlag(cmd *cobra.Command, value *string, name, usage string, kinds ...client.RefKind) {
	cmd.Flags().StringVar(value, name, "", usage+" (default: the checked-out branch)")
	completeFlag(cmd, name, a.complete(a.refNames(kinds...)))
}

// addCheckoutFlag is addRevisionFlag for a command that has nothing to check first: clientCommand fills the value in.
func (a *app) addCheckoutFlag(cmd *cobra.Command, value *string, name, usage string, kinds ...client.RefKind) {
	a.addRevisionFlag(cmd, value, name, usage, kinds...)
	a.checkoutFlags[cmd] = value
}

// addRequiredRevisionFlag declares a flag for which no default would be safe.
func (a *app) addRequiredRevisionFlag(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().StringVar(value, name, "", usage+" (required)")
	_ = cmd.MarkFlagRequired(name) // it was just declared
	completeFlag(cmd, name, a.complete(a.refNames(client.Branch, client.Tag)))
}

// parsedFlag is a flag whose function checks and stores each value. Its usage must name the value, in backquotes.
type parsedFlag struct {
	// text is the default, and then the last value given.
	text  string
	parse func(text string) error
}

func (f *parsedFlag) Type() string   { return "value" }
func (f *parsedFlag) String() string { return f.text }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

func metaFlag(meta *map[string]string) *parsedFlag {
	return &parsedFlag{parse: func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("expected KEY=VALUE")
		}
		return addPair(meta, key, value)
	}}
}

func takeFlag(take *map[string]client.Side) *parsedFlag {
	return &parsedFlag{parse: func(text string) error {
		name, side := cutSide(text)
		if name == "" || side != client.Source && side != client.Target {
			return errors.New("expected NS.T=source or NS.T=target")
		}
		return addPair(take, name, side)
	}}
}

func addPair[V ~string](pairs *map[string]V, key string, value V) error {
	if earlier, ok := (*pairs)[key]; ok && earlier != value {
		return fmt.Errorf("%s was already given as %q", key, earlier)
	}
	if *pairs == nil {
		*pairs = map[string]V{}
	}
	(*pairs)[key] = value
	return nil
}

var (
	durationPattern = regexp.MustCompile(`^(?:[0-9]{1,6}[smhdw]){1,5}$`)
	durationPart    = regexp.MustCompile(`([0-9]+)(.)`)
	unitSeconds     = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
)

// parseSeconds reads a duration that, unlike Go's, knows days and weeks.
func parseSeconds(text string) (seconds int64, err error) {
	if text != "0" && !durationPattern.MatchString(text) {
		return 0, errors.New("expected a duration such as 90m, 12h, 7d, 2w or 1d12h")
	}
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseInt(part[1], 10, 64) // the pattern admits six digits at most
		seconds += count * unitSeconds[part[2]]
	}
	return seconds, nil
}

func secondsFlag(seconds *int64) *parsedFlag {
	return &parsedFlag{parse: func(text string) (err error) {
		*seconds, err = parseSeconds(text)
		if err == nil && *seconds == 0 {
			return errors.New("it must be longer than zero")
		}
		return err
	}}
}

// spanFlag is a secondsFlag that may be zero, and is nil until it is given.
func spanFlag(span **int64) *parsedFlag {
	return &parsedFlag{parse: func(text string) error {
		seconds, err := parseSeconds(text)
		*span = &seconds
		return err
	}}
}

func limitFlag(limit *int) *parsedFlag {
	return &parsedFlag{text: strconv.Itoa(*limit), parse: func(text string) (err error) {
		*limit, err = strconv.Atoi(text)
		if err != nil || *limit < 1 {
			return errors.New("expected a whole number, 1 or more")
		}
		return nil
	}}
}

// withID passes the first argument to call as a number. hint says where to find one.
func withID[T any](
	hint string, call func(ctx context.Context, id int64, rest []string) (T, error),
) func(context.Context, []string) (T, error) {
	return func(ctx context.Context, args []string) (none T, err error) {
		id, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return none, usageError{fmt.Errorf("invalid ID %q: %s", args[0], hint)}
		}
		return call(ctx, id, args[1:])
	}
}

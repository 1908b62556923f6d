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

func (a *app) addAuthorFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.author, "author", "", "record `NAME` as the author (TARN_AUTHOR, default: your user name)")
}

// addNoteFlags declares the flags of a command that makes a commit or a ref.
func (a *app) addNoteFlags(cmd *cobra.Command, note *client.Note) {
	a.addAuthorFlag(cmd)
	cmd.Flags().StringVarP(&note.Message, "message", "m", "", "describe the change with `TEXT`")
	cmd.Flags().Var(metaFlag(&note.Meta), "meta", "record `KEY=VALUE`, such as a run id; repeatable")
}

// addRevisionFlag declares a flag whose value goes through orCheckedOut.
func (a *app) addRevisionFlag(cmd *cobra.Command, value *string, name, usage string, kinds ...client.RefKind) {
	cmd.Flags().StringVar(value, name, "", usage+" (default: the checked-out branch)")
	completeFlag(cmd, name, a.completeRefs(kinds...))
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
	completeFlag(cmd, name, a.completeRefs(client.Branch, client.Tag))
}

// pairsFlag is a repeatable flag that fills a map.
type pairsFlag[V ~string] struct {
	pairs *map[string]V
	split func(string) (string, V, error)
}

func (f pairsFlag[V]) Type() string { return "pairs" }

func (f pairsFlag[V]) String() string {
	if len(*f.pairs) == 0 {
		return ""
	}
	return fmt.Sprint(*f.pairs)
}

func (f pairsFlag[V]) Set(text string) error {
	key, value, err := f.split(text)
	if err != nil {
		return err
	}
	if earlier, ok := (*f.pairs)[key]; ok && earlier != value {
		return fmt.Errorf("%s was already given as %q", key, earlier)
	}
	if *f.pairs == nil {
		*f.pairs = map[string]V{}
	}
	(*f.pairs)[key] = value
	return nil
}

func metaFlag(meta *map[string]string) pairsFlag[string] {
	return pairsFlag[string]{meta, func(text string) (string, string, error) {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return "", "", errors.New("expected KEY=VALUE")
		}
		return key, value, nil
	}}
}

func takeFlag(take *map[string]client.Side) pairsFlag[client.Side] {
	return pairsFlag[client.Side]{take, func(text string) (string, client.Side, error) {
		for _, side := range []client.Side{client.Source, client.Target} {
			if name, ok := strings.CutSuffix(text, "="+string(side)); ok && name != "" {
				return name, side, nil
			}
		}
		return "", "", errors.New("expected NS.T=source or NS.T=target")
	}}
}

var (
	durationPattern = regexp.MustCompile(`^(?:[0-9]{1,6}[smhdw]){1,5}$`)
	durationPart    = regexp.MustCompile(`([0-9]+)(.)`)
	unitSeconds     = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
)

// secondsFlag is a duration that, unlike Go's, knows days and weeks.
type secondsFlag int64

func (f *secondsFlag) Type() string   { return "duration" }
func (f *secondsFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *secondsFlag) Set(text string) error {
	seconds, err := parseSeconds(text)
	*f = secondsFlag(seconds)
	if err == nil && seconds == 0 {
		return errors.New("it must be longer than zero")
	}
	return err
}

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

// spanFlag is a secondsFlag that may be zero, and is nil until it is given.
type spanFlag struct{ seconds **int64 }

func (f spanFlag) Type() string { return "duration" }

func (f spanFlag) String() string {
	if *f.seconds == nil {
		return ""
	}
	return strconv.FormatInt(**f.seconds, 10)
}

func (f spanFlag) Set(text string) error {
	seconds, err := parseSeconds(text)
	*f.seconds = &seconds
	return err
}

// limitFlag is a count of at least one.
type limitFlag int

func (f *limitFlag) Type() string   { return "count" }
func (f *limitFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *limitFlag) Set(text string) error {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return errors.New("expected a whole number, 1 or more")
	}
	*f = limitFlag(count)
	return nil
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

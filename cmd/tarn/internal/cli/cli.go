// Package cli is the tarn command. Its client commands reach the catalog only through the API's
// client; serve and backup, which are not clients, also import config, server, demo and storage.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/user"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/cmd/build"
	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/render"
)

const defaultServer = "http://" + config.DefaultListen

// app is the state of one invocation.
type app struct {
	out, errOut           *render.Printer
	server, token, author string
	json                  bool
	// started is set once cobra has accepted the arguments. Any error before that is wrong usage.
	started bool
	// checkoutFlags holds, for a command, the flag that defaults to the checked-out branch.
	checkoutFlags map[*cobra.Command]*string
	// api is set by connect.
	api *client.Client
}

// Run runs one command and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{out: render.New(stdout), errOut: render.New(stderr), checkoutFlags: map[*cobra.Command]*string{}}
	root := a.rootCommand(stdout, stderr)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		// Parsing may have stopped short of the flag.
		a.json, err = a.json || slices.Contains(args, "--json"), usageError{err}
	}
	return a.finish(cmd, cmp.Or(err, a.out.Err()))
}

func (a *app) rootCommand(stdout, stderr io.Writer) *cobra.Command {
	root := group("tarn", "A catalog that gives Iceberg and Hive tables branches, tags and atomic merges",
		`  tarn serve --demo
  tarn branch create etl
  tarn diff main etl
  tarn merge etl --into main`,
		a.serveCommand(), a.branchCommand(), a.tagCommand(), a.checkoutCommand(),
		a.logCommand(), a.diffCommand(), a.blameCommand(), a.tableCommand(), a.mergeCommand(), a.cherryPickCommand(),
		a.revertCommand(), a.restoreCommand(), a.resetCommand(), a.refLogCommand(),
		a.runningCommand(), a.importCommand(), a.exportCommand(),
		a.statusCommand(), a.commitCommand(), a.syncCommand(), a.checkCommand(), a.requestCommand(), a.webhookCommand(),
		a.gcCommand(), a.retentionCommand(), a.eraseCommand(), a.verifyCommand(),
		a.protectCommand(), a.unprotectCommand(), a.tokenCommand(),
		a.roleCommand(), a.whoAmICommand(), a.auditCommand(),
		a.backupCommand(), a.versionCommand())
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = build.Describe().Version
	flags := root.PersistentFlags()
	flags.StringVar(&a.server, "server", "", "the server's `URL` (TARN_SERVER, default "+defaultServer+")")
	flags.StringVar(&a.token, "token", "", "send `TOKEN` as a bearer token (TARN_TOKEN)")
	flags.BoolVar(&a.json, "json", false, "print JSON, errors included")
	addCompletionCommand(root)
	return root
}

// group returns a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example}
	cmd.AddCommand(commands...)
	requireSubcommand(cmd)
	return cmd
}

// groupOf is a group whose help has the first example of each command.
func groupOf(name, short string, commands ...*cobra.Command) *cobra.Command {
	examples := make([]string, len(commands))
	for i, cmd := range commands {
		examples[i], _, _ = strings.Cut(cmd.Example, "\n")
	}
	return group(name, short, strings.Join(examples, "\n"), commands...)
}

// requireSubcommand overrides cobra, which answers a mistyped subcommand with help and success.
func requireSubcommand(cmd *cobra.Command) {
	cmd.Args, cmd.SuggestionsMinimumDistance, cmd.DisableFlagsInUseLine = cobra.ArbitraryArgs, 2, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		}
		if !cmd.HasParent() {
			return cmd.Help()
		}
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("missing a command: one of %s", strings.Join(names, ", "))
	}
}

// checkArgs holds a command to the arguments on its usage line, where [NAME] is optional. It refuses
// empty values too: from a script's unset variable, they would otherwise mean the default branch.
func checkArgs(cmd *cobra.Command, args []string) (err error) {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	if len(args) < len(names) && names[len(args)][0] != '[' {
		return fmt.Errorf("missing %s", strings.Join(names[len(args):], " and "))
	}
	if i := slices.Index(args, ""); i >= 0 {
		return fmt.Errorf("%s is empty", strings.Trim(names[i], "[]"))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" && flag.Name != "message" && flag.Name != "token" {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}

// optionalArg returns the only argument, or "" if it was left out.
func optionalArg(args []string) string { return append(args, "")[0] }

// clientCommand makes cmd check its arguments, connect, fill in the flag of addCheckoutFlag, and call run.
func (a *app) clientCommand(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Args = checkArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.started = true
		if err := a.connect(); err != nil {
			return usageError{err}
		}
		if revision := a.checkoutFlags[cmd]; revision != nil {
			if err := a.orCheckedOut(cmd.Context(), revision); err != nil {
				return err
			}
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

// replying is a clientCommand that makes one call and prints its reply.
func replying[T any](
	a *app, cmd *cobra.Command, call func(context.Context, []string) (T, error), forPeople func(T),
) *cobra.Command {
	return a.clientCommand(cmd, func(ctx context.Context, args []string) error {
		reply, err := call(ctx, args)
		return show(a, reply, err, forPeople)
	})
}

// simple is replying for a command with no long help and no completion.
func simple[T any](
	a *app, use, short, example string, call func(context.Context, []string) (T, error), forPeople func(T),
) *cobra.Command {
	return replying(a, &cobra.Command{Use: use, Short: short, Example: "  " + example}, call, forPeople)
}

func (a *app) connect() (err error) {
	a.server = strings.TrimSpace(cmp.Or(a.server, os.Getenv("TARN_SERVER"), defaultServer))
	token := strings.TrimSpace(cmp.Or(a.token, os.Getenv("TARN_TOKEN")))
	author := strings.TrimSpace(cmp.Or(a.author, os.Getenv("TARN_AUTHOR"), systemUser()))
	if strings.ContainsFunc(token+author, unicode.IsControl) {
		return errors.New("the author and the token cannot hold control characters")
	}
	a.api, err = client.New(client.Config{Server: a.server, Token: token, Author: author})
	return err
}

func systemUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// show prints a reply, as JSON or through forPeople, unless the call that gave it failed.
func show[T any](a *app, reply T, err error, forPeople func(T)) error {
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.JSON(reply)
	default:
		forPeople(reply)
	}
	return nil
}

// each prints the items of a list, or says that there are none.
func each[T any](a *app, printItem func(T), none string) func([]T) {
	return func(items []T) {
		for _, item := range items {
			printItem(item)
		}
		if len(items) == 0 {
			a.out.Line("%s", none)
		}
	}
}

// stream prints a listing as it arrives. JSON waits for the end, so that it is one array or one error.
func stream[T any](a *app, items iter.Seq2[T, error], forPeople func(T)) error {
	if a.json {
		all, err := collect(items)
		return show(a, all, err, nil)
	}
	for item, err := range items {
		err = cmp.Or(err, a.out.Err())
		if err != nil {
			return err
		}
		forPeople(item)
	}
	return nil
}

// collect never returns nil for an empty listing, which JSON would spell null.
func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// maxChecksBytes is above the server's limit, which names itself.
const maxChecksBytes = 256 << 10

func (a *app) checkCommand() *cobra.Command {
	return groupOf("check", "Set the checks that a merge must pass, try them, and see their results",
		a.checkApplyCommand(),
		simple(a, "list", "List the checks", "tarn check list",
			func(ctx context.Context, _ []string) (client.CheckList, error) { return a.api.Checks(ctx) }, a.out.Checks),
		a.checkRunCommand(), a.checkResultsCommand())
}

func (a *app) checkApplyCommand() *cobra.Command {
	var file client.ChecksFile
	cmd := simple(a, "apply FILE", "Replace all checks with those of a YAML file, or of standard input for -",
		"tarn check apply checks.yaml",
		func(ctx context.Context, args []string) (applied client.CheckList, err error) {
			file.YAML, err = readText(args[0])
			if err != nil {
				return applied, err
			}
			applied, err = a.api.ApplyChecks(ctx, file)
			if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Type == "invalid" {
				refusal.Message = args[0] + ": " + strings.ReplaceAll(refusal.Message, "\n", "\n"+args[0]+": ")
			}
			return applied, err
		}, func(applied client.CheckList) { a.out.AppliedChecks(applied, file.DryRun) })
	addDryRunFlag(cmd, &file.DryRun)
	return a.withAuthor(cmd)
}

// readText reads UTF-8, or what a byte order mark announces.
func readText(path string) (string, error) {
	input := os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		input = file
	}
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(input, 2*maxChecksBytes),
		unicode.BOMOverride(encoding.Nop.NewDecoder())))
	if len(data) > maxChecksBytes {
		return "", fmt.Errorf("%s is too large to be a file of checks", path)
	}
	for i, line := range strings.Split(string(data), "\n") {
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("%s: line %d: it is not UTF-8; save the file in that encoding", path, i+1)
		}
	}
	return string(data), err
}

func (a *app) checkRunCommand() *cobra.Command {
	var request client.TrialRequest
	cmd := replying(a, &cobra.Command{
		Use:   "run REV",
		Short: "Run a branch's checks on what merging REV would give, and commit nothing",
		Long: `Run a branch's checks on what merging REV would give, and commit nothing.

If REV is that branch itself, or with --whole, they read all rows of the tables at REV.
If a check fails, the exit status is 3.`,
		Example:           "  tarn check run etl\n  tarn check run main",
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (client.Result, error) {
		request.Source = args[0]
		return a.api.RunChecks(ctx, request)
	}, a.out.Trial)
	cmd.Flags().StringVar(&request.Target, "into", "main", "run the checks of `BRANCH`")
	cmd.Flags().BoolVar(&request.Whole, "whole", false, "check all rows at REV, not those that a merge would bring")
	a.addRowFlags(cmd, &request.Key, &request.Prefer, &request.ConflictRows)
	return a.withAuthor(cmd)
}

func (a *app) checkResultsCommand() *cobra.Command {
	var branch string
	limit := 20
	cmd := a.clientCommand(&cobra.Command{
		Use: "results [RUN]", Short: "List the runs of the checks, newest first, or show one",
		Example: "  tarn check results --branch etl",
	}, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return stream(a, atMost(limit, a.api.CheckRuns(ctx, branch)), a.out.CheckRunLine)
		}
		run, err := a.api.CheckRun(ctx, args[0])
		return show(a, run, err, a.out.CheckRun)
	})
	cmd.Flags().StringVar(&branch, "branch", "", "only runs into or from `BRANCH`")
	cmd.Flags().VarP(limitFlag(&limit), "limit", "n", "show at most `N` runs")
	return cmd
}

func addOverrideFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "override-checks", "",
		"as an admin, skip the branch's checks for `REASON`, which is audited")
}

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) branchCommand() *cobra.Command {
	var ref client.NewRef
	create := a.createRefCommand(client.Branch, &ref, `  tarn branch create etl
  tarn branch create fix/prices --from 'main@{2 hours ago}' --ttl 7d`)
	create.Flags().Var((*secondsFlag)(&ref.TTLSeconds), "ttl",
		"delete the branch after `DURATION`, such as 12h, 7d or 2w")
	return refGroup(client.Branch, "Create, list, delete and restore branches",
		create, a.listRefsCommand(client.Branch, "branches"),
		a.deleteRefCommand(client.Branch, "etl"), a.restoreBranchCommand())
}

func (a *app) tagCommand() *cobra.Command {
	create := a.createRefCommand(client.Tag, new(client.NewRef), `  tarn tag create v1
  tarn tag create close/2026-03 --from main~2 -m 'March close' --meta run=4711`)
	return refGroup(client.Tag, "Create, list and delete tags", create,
		a.listRefsCommand(client.Tag, "tags"), a.deleteRefCommand(client.Tag, "v1"))
}

func refGroup(kind client.RefKind, short string, commands ...*cobra.Command) *cobra.Command {
	return group(string(kind), short, firstExamples(commands), commands...)
}

// firstExamples gathers the first example of each command.
func firstExamples(commands []*cobra.Command) string {
	lines := make([]string, len(commands))
	for i, cmd := range commands {
		lines[i], _, _ = strings.Cut(cmd.Example, "\n")
	}
	return strings.Join(lines, "\n")
}

func (a *app) createRefCommand(kind client.RefKind, ref *client.NewRef, example string) *cobra.Command {
	cmd := a.clientCommand(&cobra.Command{
		Use:     "create NAME",
		Short:   "Create a " + string(kind) + " of the whole catalog; no data is copied",
		Example: example,
	}, func(ctx context.Context, args []string) (err error) {
		ref.Name = args[0]
		ref.From, err = a.orCheckedOut(ctx, ref.From)
		if err != nil {
			return err
		}
		created, err := a.api.CreateRef(ctx, kind, *ref)
		return show(a, created, err, a.out.CreatedRef)
	})
	a.addRevisionFlag(cmd, &ref.From, "from", "start at `REV`", client.Branch, client.Tag)
	a.addNoteFlags(cmd, &ref.Note)
	return cmd
}

func (a *app) listRefsCommand(kind client.RefKind, plural string) *cobra.Command {
	return a.clientCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the " + plural,
		Example: "  tarn " + string(kind) + " list\n  tarn " + string(kind) + " list --json",
	}, func(ctx context.Context, _ []string) error {
		current, _, err := a.checkedOut()
		if err != nil {
			return err
		}
		refs, err := collect(a.api.Refs(ctx, kind))
		return show(a, refs, err, func(refs []client.Ref) { a.out.Refs(refs, current) })
	})
}

func (a *app) deleteRefCommand(kind client.RefKind, exampleName string) *cobra.Command {
	cmd := a.clientCommand(&cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a " + string(kind) + "; its commits and files stay",
		Example:           "  tarn " + string(kind) + " delete " + exampleName,
		ValidArgsFunction: completeArgs(a.completeRefs(kind)),
	}, func(ctx context.Context, args []string) error {
		deleted, err := a.api.DeleteRef(ctx, kind, args[0])
		return show(a, deleted, err, a.out.DeletedRef)
	})
	a.addAuthorFlag(cmd)
	return cmd
}

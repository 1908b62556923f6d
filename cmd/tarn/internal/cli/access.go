package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) whoAmICommand() *cobra.Command {
	return simple(a, "whoami", "Show who the server takes you for, and your grants", "tarn whoami",
		func(ctx context.Context, _ []string) (client.Identity, error) { return a.api.Identity(ctx) }, a.out.Identity)
}

func (a *app) tokenCommand() *cobra.Command {
	var request client.NewToken
	create := simple(a, "create PRINCIPAL", "Create a token, and print it this once",
		"tarn token create etl --ttl 90d --comment 'Nightly load'",
		func(ctx context.Context, args []string) (client.Token, error) {
			request.Principal = args[0]
			return a.api.CreateToken(ctx, request)
		}, func(token client.Token) { a.out.Line("%s", token.Secret) })
	create.Flags().Var(secondsFlag(&request.TTLSeconds), "ttl", "let it expire after `DURATION`, such as 90d")
	create.Flags().StringVar(&request.Comment, "comment", "", "note `TEXT` on what it is for")
	return groupOf("token", "Create, list and revoke tokens", create,
		simple(a, "list", "List the tokens, without their secrets", "tarn token list",
			func(ctx context.Context, _ []string) ([]client.Token, error) { return a.api.Tokens(ctx) }, a.out.Tokens),
		simple(a, "revoke ID", "End a token, and those that OAuth2 has issued for it", "tarn token revoke k3j5m2p7q4r6",
			func(ctx context.Context, args []string) (client.Token, error) {
				if strings.Contains(args[0], "_") { // it would travel in a path, which proxies log
					return client.Token{}, usageError{
						errors.New("ID is the 12 characters that follow tarn_, not the whole token"),
					}
				}
				return a.api.RevokeToken(ctx, args[0])
			}, func(token client.Token) { a.out.Line("Revoked token %s", token.ID) }))
}

func (a *app) roleCommand() *cobra.Command {
	change := func(use, short, example string, of func(args []string) client.RoleChange) *cobra.Command {
		return simple(a, use, short, example, func(ctx context.Context, args []string) (client.Role, error) {
			return a.api.ChangeRole(ctx, args[0], of(args))
		}, a.out.Role)
	}
	var refs, namespaces string
	grants := func(args []string) []client.Grant {
		return []client.Grant{{Right: args[1], Refs: refs, Namespaces: namespaces}}
	}
	commands := []*cobra.Command{
		change("grant ROLE RIGHT", "Give a role the right read, write, merge or admin, and create it if need be",
			"tarn role grant loaders write --refs 'etl/*' --namespaces sales",
			func(args []string) client.RoleChange { return client.RoleChange{AddGrants: grants(args)} }),
		change("revoke ROLE RIGHT", "Take a grant from a role",
			"tarn role revoke loaders write --refs 'etl/*' --namespaces sales",
			func(args []string) client.RoleChange { return client.RoleChange{RemoveGrants: grants(args)} }),
		change("add ROLE MEMBER", "Put a principal, oidc:NAME or group:NAME in a role", "tarn role add loaders etl",
			func(args []string) client.RoleChange { return client.RoleChange{AddMembers: args[1:]} }),
		change("remove ROLE MEMBER", "Take a member out of a role", "tarn role remove loaders etl",
			func(args []string) client.RoleChange { return client.RoleChange{RemoveMembers: args[1:]} }),
		simple(a, "list", "List the roles", "tarn role list",
			func(ctx context.Context, _ []string) ([]client.Role, error) { return a.api.Roles(ctx) },
			each(a, a.out.Role, "No roles.")),
		simple(a, "delete ROLE", "Delete a role", "tarn role delete loaders",
			func(ctx context.Context, args []string) (client.Role, error) { return a.api.DeleteRole(ctx, args[0]) },
			func(role client.Role) { a.out.Line("Deleted role %s", role.Name) }),
	}
	for _, cmd := range commands[:2] {
		for name, value := range map[string]*string{"refs": &refs, "namespaces": &namespaces} {
			cmd.Flags().StringVar(value, name, "",
				"the "+name+" that match `PATTERN`, in which * is any text (required)")
			_ = cmd.MarkFlagRequired(name) // it was just declared
		}
	}
	return groupOf("role", "Grant rights to principals", commands...)
}

func (a *app) protectCommand() *cobra.Command {
	var exempt []string
	cmd := simple(a, "protect [PATTERN]",
		"Keep refs from direct writes, resets and deletion; without PATTERN, list the protections",
		"tarn protect main --exempt stream=events\n  tarn protect 'release/*'",
		func(ctx context.Context, args []string) ([]client.Protection, error) {
			if len(args) == 0 && len(exempt) > 0 {
				return nil, usageError{errors.New("--exempt needs PATTERN")}
			}
			if len(args) == 0 {
				return a.api.Protections(ctx)
			}
			protection := client.Protection{Refs: args[0]}
			for _, text := range exempt {
				principal, namespaces, ok := strings.Cut(text, "=")
				if !ok {
					return nil, usageError{fmt.Errorf("invalid --exempt %q: expected PRINCIPAL=NAMESPACES", text)}
				}
				protection.Exempt = append(protection.Exempt,
					client.Exemption{Principal: principal, Namespaces: namespaces})
			}
			protection, err := a.api.Protect(ctx, protection)
			return []client.Protection{protection}, err
		}, each(a, a.out.Protection, "No ref is protected."))
	cmd.Flags().StringArrayVar(&exempt, "exempt", nil,
		"let `PRINCIPAL=NAMESPACES` write directly; repeatable. These replace the pattern's earlier ones")
	return a.withAuthor(cmd)
}

func (a *app) unprotectCommand() *cobra.Command {
	cmd := simple(a, "unprotect PATTERN", "Remove the protection that has a pattern", "tarn unprotect main",
		func(ctx context.Context, args []string) (client.Protection, error) {
			return a.api.Unprotect(ctx, args[0])
		}, func(removed client.Protection) { a.out.Line("Removed the protection of %s", removed.Refs) })
	return a.withAuthor(cmd)
}

func (a *app) auditCommand() *cobra.Command {
	var limit int
	cmd := a.clientCommand(&cobra.Command{
		Use: "audit", Short: "Show changes to rules, tokens and refs, newest first", Example: "  tarn audit -n 20",
	}, func(ctx context.Context, _ []string) error {
		return stream(a, atMost(limit, a.api.Audit(ctx)), a.out.AuditEvent)
	})
	cmd.Flags().VarP(limitFlag(&limit), "limit", "n", "show at most `N` changes")
	return cmd
}

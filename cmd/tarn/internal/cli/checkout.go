package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	defaultBranch  = "main"
	branchVariable = "TARN_BRANCH"
)

func (a *app) checkoutCommand() *cobra.Command {
	return a.clientCommand(&cobra.Command{
		Use:   "checkout [BRANCH]",
		Short: "Choose the branch that later commands default to, or print it",
		Long: `Choose the branch that --from, --at, --into, --on and log default to, or print it.

The choice is kept for your user and this server, and TARN_BRANCH overrides it.
It has no effect on engines, which name their branch themselves.`,
		Example:           "  tarn checkout etl\n  tarn checkout",
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch)),
	}, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			branch, err := a.checkedOutBranch(ctx)
			return show(a, branch, err, func(branch client.Ref) { a.out.Line("%s", branch.Name) })
		}
		branch, err := a.api.Ref(ctx, client.Branch, args[0])
		if err != nil {
			return err
		}
		if err := a.storeCheckout(branch.Name); err != nil {
			return fmt.Errorf("save the checked-out branch: %w", err)
		}
		if override := os.Getenv(branchVariable); override != "" && !strings.EqualFold(override, branch.Name) {
			a.errOut.Line("warning: %s=%s overrides this until you unset it", branchVariable, override)
		}
		return show(a, branch, nil, func(branch client.Ref) { a.out.Line("Switched to branch %s", branch.Name) })
	})
}

// orCheckedOut sets an empty revision to the checked-out branch.
func (a *app) orCheckedOut(ctx context.Context, revision *string) error {
	if *revision != "" {
		return nil
	}
	branch, err := a.checkedOutBranch(ctx)
	*revision = branch.Name
	return err
}

// checkedOutBranch asks for a branch by that name, so that a tag or a commit id cannot stand in for it.
func (a *app) checkedOutBranch(ctx context.Context) (client.Ref, error) {
	name, err := a.checkedOut()
	if err != nil {
		return client.Ref{}, err
	}
	branch, err := a.api.Ref(ctx, client.Branch, name)
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok || name == defaultBranch || refusal.Type != "not_found" && refusal.Type != "invalid":
	case os.Getenv(branchVariable) != "":
		refusal.Message = fmt.Sprintf("%s is %q, and there is no such branch", branchVariable, name)
	default:
		refusal.Message = fmt.Sprintf(
			"the checked-out branch %q no longer exists: choose another, as in 'tarn checkout main'", name)
	}
	return branch, err
}

// checkedOut returns the name of the checked-out branch without asking the server.
func (a *app) checkedOut() (string, error) {
	if name := os.Getenv(branchVariable); name != "" {
		return name, nil
	}
	path, err := a.checkoutPath()
	if err != nil {
		return defaultBranch, nil //nolint:nilerr // with no home folder, nothing was ever stored
	}
	data, err := os.ReadFile(path)
	name := strings.TrimSpace(string(data))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return defaultBranch, nil
	case err != nil:
		return "", fmt.Errorf("read the checked-out branch: %w", err)
	case name == "":
		return "", fmt.Errorf("%s names no branch: choose one, as in 'tarn checkout main'", path)
	}
	return name, nil
}

// storeCheckout renames a whole file into place, so that a concurrent command reads one name or the other.
func (a *app) storeCheckout(name string) error {
	path, err := a.checkoutPath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, name)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// checkoutPath is a file for each server, whichever way its address is spelled.
func (a *app) checkoutPath() (string, error) {
	server, err := url.Parse(a.server)
	if err != nil {
		return "", err
	}
	host := strings.ToLower(server.Host)
	if strings.EqualFold(server.Hostname(), "localhost") {
		host = strings.Replace(host, "localhost", "127.0.0.1", 1)
	}
	dir := os.Getenv("XDG_CONFIG_HOME") // os.UserConfigDir ignores it on macOS
	if !filepath.IsAbs(dir) {
		dir, err = os.UserConfigDir()
	}
	return filepath.Join(dir, "tarn", "checkouts", url.PathEscape(host+strings.TrimRight(server.Path, "/"))), err
}

package cli

import (
	"errors"
	"net"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitConflict
)

// passwordPattern finds a password in a URL or a connection string, which an error may echo.
var passwordPattern = regexp.MustCompile(`(://[^\s:/@]*:)\S*(@)|(password=)[^\s&"]+`)

// usageError is a mistake in how the command was called.
type usageError struct{ error }

// errShown fails a command whose output has said why.
var errShown = errors.New("see above")

// finish reports err, if any, and returns the exit status.
func (a *app) finish(cmd *cobra.Command, err error) int {
	if err == nil || errors.Is(err, syscall.EPIPE) && errors.Is(err, a.out.Err()) {
		return exitDone // a reader such as head has seen all it wants
	}
	if errors.Is(err, errShown) {
		return exitFailed
	}
	status, report := exitFailed, client.Error{Type: "failed"}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		report = *refusal
	}
	if _, ok := errors.AsType[usageError](err); ok {
		status, report.Type = exitUsage, "usage"
	} else if client.IsConflict(err) || client.IsCheckFailure(err) {
		status = exitConflict
	}
	report.Message = passwordPattern.ReplaceAllString(err.Error(), "${1}${3}xxxxx${2}")

	switch {
	case a.json:
		a.out.JSON(map[string]client.Error{"error": report})
	case report.Checks != nil:
		a.out.CheckRun(*report.Checks)
	default:
		a.out.Conflicts(report.Conflicts)
	}
	summary := report.Message
	if len(report.Conflicts) > 0 || report.Checks != nil {
		summary, _, _ = strings.Cut(summary, ":\n") // the rest repeats the list
	}
	a.errOut.Text("", "tarn: "+summary)
	if status == exitUsage {
		a.errOut.Line("Run '%s --help' for usage.", cmd.CommandPath())
	} else if report.Type == "unauthenticated" {
		a.errOut.Line("Give one with TARN_TOKEN or --token.")
	} else if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && a.api != nil {
		a.errOut.Line("Start one with 'tarn serve', or name another with --server or TARN_SERVER.")
	}
	return status
}

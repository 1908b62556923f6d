// Command tarn is Tarn's server and its command line. It may import any package but those of tests.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tarn-catalog/tarn/cmd/tarn/internal/cli"
)

func main() {
	// A closed pipe must not kill a server before it stops Postgres, nor hide a command's exit status.
	// Unlike Ignore, Notify is not inherited by child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

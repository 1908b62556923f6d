// Package private runs a Postgres server for one Tarn process: durable, with no
// TCP port, and reachable by its owner alone. Of Tarn it imports only
// storage/postgres/internal.
package private

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pollInterval = 10 * time.Millisecond
	// stopPatience is how long Postgres gets to act on a request to stop.
	stopPatience = time.Minute
)

// settings go on the command line, where no configuration file overrides them.
var settings = []string{
	"--fsync=on",
	"--synchronous_commit=on",
	"--full_page_writes=on",
	"--listen_addresses=",
	"--port=" + port,
	"--unix_socket_directories=.", // the data folder, however long or odd its path
	"--unix_socket_permissions=0700",
	"--max_connections=300",
	"--dynamic_shared_memory_type=mmap", // systemd removes a user's /dev/shm files at logout
	"--log_checkpoints=off",
}

// Config says where the cluster lives.
type Config struct {
	// Dir holds the data, the log and any downloaded programs. It is created if missing.
	Dir string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Cluster is a running Postgres server.
type Cluster struct {
	home   *home
	socket *socket
	server *os.Process
	done   chan struct{}
	exit   error // set before done is closed
	stop   func() error
}

// Start creates the cluster if there is none, recovers it after a crash, and
// returns once it accepts connections. The context bounds the start only.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	c := &Cluster{done: make(chan struct{})}
	c.stop = sync.OnceValue(c.shutDown)
	if err := c.start(ctx, config.Dir, cmp.Or(config.Logger, slog.Default())); err != nil {
		_ = c.Stop() // err already tells why
		return nil, fmt.Errorf("start the private database: %w", err)
	}
	return c, nil
}

// URL returns a pgx connection string that holds until Stop.
func (c *Cluster) URL() string { return c.socket.url }

// Done is closed when Postgres exits, for whatever reason. Call Stop even then.
func (c *Cluster) Done() <-chan struct{} { return c.done }

// Stop ends all connections, shuts Postgres down and frees the directory. It
// returns an error if Postgres did not exit cleanly, and may be called again.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) start(ctx context.Context, dir string, log *slog.Logger) (err error) {
	c.home, err = claimHome(dir)
	if err != nil {
		return err
	}
	c.socket, err = locateSocket(c.home)
	if err != nil {
		return err
	}
	if err := c.home.recover(ctx, c.socket, log); err != nil {
		return err
	}
	if err := c.home.openLog(); err != nil {
		return err
	}
	runner, err := c.home.prepareData(ctx, log)
	if err != nil {
		return err
	}
	cmd := runner.Command(context.Background(), "postgres", settings...)
	c.home.attach(cmd)
	if err := runner.Start(cmd, c.home.path(dataName)); err != nil {
		return err
	}
	c.server = cmd.Process
	go func() {
		if err := cmd.Wait(); err != nil {
			c.exit = c.home.failure("postgres", err)
		}
		close(c.done)
	}()
	return c.awaitReady(ctx)
}

// awaitReady sets no deadline, because replaying the log after a crash takes as long as it takes.
func (c *Cluster) awaitReady(ctx context.Context) error {
	const cannotConnectNow = "57P03"
	config, err := pgconn.ParseConfig(c.URL())
	if err != nil {
		return err
	}
	for {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			return conn.Close(ctx)
		}
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != cannotConnectNow {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.done:
			return cmp.Or(c.exit, errors.New("postgres was stopped while it started"))
		case <-time.After(pollInterval):
		}
	}
}

func (c *Cluster) shutDown() (err error) {
	if c.server != nil {
		err = c.stopServer()
	}
	if c.socket != nil {
		err = errors.Join(err, c.socket.close())
	}
	if c.home != nil {
		err = errors.Join(err, c.home.release())
	}
	return err
}

// stopServer asks for a fast shutdown, then an immediate one. None of the steps loses a commit.
func (c *Cluster) stopServer() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		if err := c.server.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("stop postgres: %w", err)
		}
		select {
		case <-c.done:
			return c.exit
		case <-time.After(stopPatience):
		}
	}
	return fmt.Errorf("postgres (process %d) does not exit", c.server.Pid)
}

// Exists reports whether a cluster has been made in dir. One that cannot be looked into counts.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, dataName, "PG_VERSION"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Visit calls use with a URL of the cluster that another process runs in dir, which must be absolute.
func Visit(dir string, use func(url string) error) error {
	socket, err := locateSocket(&home{dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(use(socket.url), socket.close())
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"
)

const (
	role = "bench"
	// nobody runs Postgres for root, which it refuses to run as.
	nobody = 65534
	// poolSize gives a peer a connection for each client, and some to spare.
	poolSize = "40"
)

// postgres is the one server that every part uses, over TCP because JDBC has no other way.
type postgres struct {
	port    string
	process *process
}

func postgresProgram(name string) string { return filepath.Join(os.Getenv("POSTGRES_BIN"), name) }

func startPostgres(ctx context.Context, parent string) (*postgres, error) {
	dir := filepath.Join(parent, "postgres")
	if err := errors.Join(os.Chmod(parent, 0o711), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	var account syscall.SysProcAttr
	if os.Geteuid() == 0 {
		account.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	command := func(name string, arguments ...string) *exec.Cmd {
		c := exec.Command(postgresProgram(name), append(arguments, "-D", "data")...)
		c.Dir, c.SysProcAttr, c.Env = dir, &account, []string{"LC_ALL=C"}
		return c
	}
	if output, err := command("initdb", "--username="+role, "--encoding=UTF8", "--auth=trust", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	db := &postgres{port: freePorts(1)[0]}
	var err error
	db.process, err = start(command("postgres", "--listen_addresses="+loopback, "--port="+db.port, "--unix_socket_directories=",
		"--fsync=on", "--synchronous_commit=on", "--max_connections=300", "--shared_buffers=1GB", "--max_wal_size=4GB"))
	if err != nil {
		return nil, err
	}
	if err := db.process.await(ctx, func(ctx context.Context) error { return db.execute(ctx, "postgres", "SELECT") }); err != nil {
		db.stop()
		return nil, errors.Join(err, db.process.lastWords())
	}
	return db, nil
}

func (db *postgres) stop() { db.process.stop(syscall.SIGQUIT) }

func (db *postgres) url(database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", role, address(db.port), database)
}

func (db *postgres) jdbcURL(database string) string {
	return fmt.Sprintf("jdbc:postgresql://%s/%s?sslmode=disable", address(db.port), database)
}

func (db *postgres) execute(ctx context.Context, database, statements string) error {
	conn, err := pgx.Connect(ctx, db.url(database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

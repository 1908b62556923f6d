// Package pgtest gives each of Tarn's Go tests an empty Postgres database of its
// own. Of Tarn it imports only storage/postgres/private.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/private"
)

// The server that the tests of one package share.
var (
	inMain     bool
	serverURL  = sync.OnceValues(startServer)
	stopServer = func() error { return nil }
)

// Main runs the tests, stops the server if they started one, and exits. Call it from TestMain.
func Main(m interface{ Run() int }) {
	inMain = true
	code := m.Run()
	if err := stopServer(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

// NewDatabase returns the connection string of an empty database, which is
// dropped when the test ends. It is on the server in TARN_TEST_DATABASE_URL if
// that is set, and else on a private one that allows 300 connections.
func NewDatabase(tb testing.TB) string {
	tb.Helper()
	require.True(tb, inMain, "call pgtest.Main from TestMain, or nothing stops Postgres")
	server, err := serverURL()
	require.NoError(tb, err)
	name := "tarn_test_" + strings.ToLower(rand.Text())
	require.NoError(tb, execute(server, "CREATE DATABASE "+name+" TEMPLATE template0"))
	tb.Cleanup(func() { require.NoError(tb, execute(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })
	return withDatabase(server, name)
}

func startServer() (string, error) {
	if server := os.Getenv("TARN_TEST_DATABASE_URL"); server != "" {
		return server, nil
	}
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return "", err
	}
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	cluster, err := private.Start(context.Background(), private.Config{Dir: dir, Logger: warnings})
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	stopServer = func() error { return errors.Join(cluster.Stop(), os.RemoveAll(dir)) }
	return cluster.URL(), nil
}

func execute(server, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// withDatabase points a connection string, in URL or keyword form, at another database.
func withDatabase(server, name string) string {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme == "" {
		return server + " dbname=" + name
	}
	parsed.Path = "/" + name
	if parsed.Query().Has("dbname") {
		parsed.RawQuery += "&dbname=" + name
	}
	return parsed.String()
}

package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

const filerConfig = `[postgres2]
enabled = true
createTable = 'CREATE TABLE IF NOT EXISTS "%%s" (dirhash bigint, name varchar(65535), directory varchar(65535), meta bytea, PRIMARY KEY (dirhash, name))'
enableUpsert = true
upsertQuery = 'INSERT INTO "%%[1]s" (dirhash, name, directory, meta) VALUES ($1, $2, $3, $4) ON CONFLICT (dirhash, name) DO UPDATE SET directory = excluded.directory, meta = excluded.meta'
hostname = %q
port = %s
username = %q
database = %q
sslmode = "disable"
connection_max_idle = %s
connection_max_open = %[5]s
`

// runSeaweedFS has its filer on Postgres. Its catalog keeps metadata files in the filer's rows.
func runSeaweedFS(p *part) error {
	config := fmt.Appendf(nil, filerConfig, loopback, p.database.port, role, p.name, poolSize)
	if err := os.WriteFile(filepath.Join(p.dir, "filer.toml"), config, 0o600); err != nil {
		return err
	}
	arguments := []string{
		"server", "-dir=" + p.dir, "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false",
		"-filer", "-filer.localSocket=filer.sock", "-s3", "-s3.localSocket=s3.sock",
	}
	listeners := []string{"s3.port", "s3.port.iceberg", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	ports := freePorts(len(listeners))
	for i, listener := range listeners {
		arguments = append(arguments, "-"+listener+"="+ports[i])
	}
	s3, catalog := httpURL(ports[0]), httpURL(ports[1])
	pid, err := p.serve(answers(catalog+"/v1/config"), nil, "weed", arguments...)
	if err != nil {
		return err
	}
	// A path with no prefix means the table bucket of this name.
	createBucket := func(ctx context.Context) error {
		return send(ctx, http.MethodPut, s3+"/buckets", `{"name":"warehouse"}`)
	}
	if err := p.processes[0].await(p.ctx, createBucket); err != nil {
		return err
	}
	return p.measure(driver.Target{REST: []string{catalog}, PIDs: []int{pid}}, driver.Load, driver.Commit)
}

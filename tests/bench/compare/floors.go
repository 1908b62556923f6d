package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

const (
	readFloor  = "read_row"
	writeFloor = "write_hot_row"

	floorTables = `
CREATE TABLE entries (id int PRIMARY KEY, value text NOT NULL);
INSERT INTO entries SELECT i, repeat('x', 200) FROM generate_series(1, 10000) i;
CREATE TABLE head (id int PRIMARY KEY, version bigint NOT NULL);
INSERT INTO head VALUES (1, 0);
CREATE TABLE log (version bigint PRIMARY KEY, value text NOT NULL);
ANALYZE entries`
	readScript = `\set id random(1, 10000)
SELECT value FROM entries WHERE id = :id;`
	// One statement, so that no round trip lengthens the hold on the row.
	writeScript = `WITH moved AS (UPDATE head SET version = version + 1 WHERE id = 1 RETURNING version)
INSERT INTO log SELECT version, repeat('x', 200) FROM moved;`
)

// runFloors measures the least that a load and a commit can ask of Postgres.
func runFloors(p *part) error {
	if err := p.database.execute(p.ctx, p.name, floorTables); err != nil {
		return err
	}
	for _, f := range []struct{ name, script string }{{readFloor, readScript}, {writeFloor, writeScript}} {
		result, err := driver.Measure(p.ctx, p.options, func(length time.Duration) (driver.Result, error) { return pgbench(p, f.script, length) })
		if err != nil {
			return err
		}
		result.Server, result.Workload = floor, f.name
		p.record(result)
	}
	return nil
}

func pgbench(p *part, script string, length time.Duration) (result driver.Result, err error) {
	// One thread, which writes one log.
	command := exec.CommandContext(p.ctx, postgresProgram("pgbench"), "--no-vacuum", "--protocol=prepared", "--file=-", "--jobs=1", "--log",
		fmt.Sprint("--client=", p.options.Clients), fmt.Sprint("--time=", math.Ceil(length.Seconds())), p.database.url(p.name))
	command.Dir, command.Stdin = p.dir, strings.NewReader(script)
	output, err := command.CombinedOutput()
	if err != nil {
		return result, fmt.Errorf("pgbench: %w\n%s", err, output)
	}
	log, err := os.ReadFile(filepath.Join(p.dir, fmt.Sprint("pgbench_log.", command.Process.Pid)))
	if err != nil {
		return result, err
	}
	var took []time.Duration
	for line := range strings.Lines(string(log)) {
		microseconds, err := strconv.Atoi(strings.Fields(line)[2])
		if err != nil {
			return result, fmt.Errorf("pgbench's log: %w", err)
		}
		took = append(took, time.Duration(microseconds)*time.Microsecond)
	}
	result = driver.Summarize(took, length)
	// Its own rate leaves out the time to connect.
	_, rate, _ := strings.Cut(string(output), "tps = ")
	_, err = fmt.Sscan(rate, &result.PerSecond)
	return result, err
}

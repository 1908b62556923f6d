package main

import (
	"os"
	"path/filepath"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

func runTarn(p *part) error {
	return measureTarn(p, 1, filepath.Join(p.dir, "warehouse"), nil, driver.Load, driver.Commit, driver.History, driver.GetTable, driver.Partitions)
}

// runTwoTarns loads too, so that its commits meet a catalog of the same size as one server's do.
func runTwoTarns(p *part) error {
	return measureTarn(p, 2, filepath.Join(p.dir, "warehouse"), nil, driver.Load, driver.Commit)
}

// runTarnOnS3 is for the ratios to Nessie, which takes no local warehouse.
func runTarnOnS3(p *part) error {
	endpoint, err := startMinIO(p)
	if err != nil {
		return err
	}
	return measureTarn(p, 1, s3Warehouse, s3Environment(endpoint), driver.Load, driver.Commit)
}

func measureTarn(p *part, servers int, warehouse string, environment []string, workloads ...string) error {
	var target driver.Target
	for range servers {
		ports := freePorts(2)
		pid, err := p.serve(answers(httpURL(ports[0])+"/readyz"), environment, os.Getenv("TARN_BIN"), "serve",
			"--database-url", p.database.url(p.name), "--warehouse", warehouse, "--listen", address(ports[0]), "--hms-listen", address(ports[1]))
		if err != nil {
			return err
		}
		target.REST, target.PIDs = append(target.REST, httpURL(ports[0])+"/iceberg"), append(target.PIDs, pid)
		target.Thrift = "thrift://" + address(ports[1])
	}
	return p.measure(target, workloads...)
}

package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

//go:embed Metastore.java
var launcher []byte

// schemaScripts are Hive's own, and add up to the schema of 2.3 with its indexes.
var schemaScripts = []string{"hive-schema-1.2.0", "upgrade-1.2.0-to-2.0.0", "upgrade-2.0.0-to-2.1.0", "upgrade-2.1.0-to-2.2.0", "upgrade-2.2.0-to-2.3.0"}

func runHive(p *part) error {
	for _, name := range schemaScripts {
		script, err := os.ReadFile(filepath.Join(os.Getenv("HIVE_SCHEMA"), name+".postgres.sql"))
		if err == nil {
			err = p.database.execute(p.ctx, p.name, string(script))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := os.WriteFile(filepath.Join(p.dir, "Metastore.java"), launcher, 0o600); err != nil {
		return err
	}
	port := freePorts(1)[0]
	uri := "thrift://" + address(port)
	ready := func(ctx context.Context) error {
		client, err := metastore.Dial(ctx, uri)
		if err != nil {
			return err
		}
		return client.Close()
	}
	pid, err := p.serveJava(ready, nil, os.Getenv("JAVA_HOME"), "-cp", os.Getenv("HIVE_CLASSPATH"), "Metastore.java", port,
		"hive.metastore.warehouse.dir=file:"+filepath.Join(p.dir, "warehouse"),
		"javax.jdo.option.ConnectionURL="+p.database.jdbcURL(p.name), "javax.jdo.option.ConnectionUserName="+role,
		"javax.jdo.option.ConnectionDriverName=org.postgresql.Driver",
		// Each new folder would otherwise start several processes.
		"hive.warehouse.subdir.inherit.perms=false",
		"datanucleus.connectionPoolingType=HikariCP", "datanucleus.connectionPool.maxPoolSize="+poolSize)
	if err != nil {
		return err
	}
	return p.measure(driver.Target{Thrift: uri, PIDs: []int{pid}}, driver.GetTable, driver.Partitions)
}

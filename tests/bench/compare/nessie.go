package main

import (
	"os"

	"github.com/tarn-catalog/tarn/tests/bench/driver"
)

// runNessie leaves out History, because Nessie serves only a table's current snapshot.
func runNessie(p *part) error {
	endpoint, err := startMinIO(p)
	if err != nil {
		return err
	}
	ports := freePorts(2)
	const s3 = "-Dnessie.catalog.service.s3.default-options."
	url := httpURL(ports[0]) + "/iceberg"
	pid, err := p.serveJava(answers(url+"/v1/config"), s3Environment(endpoint), os.Getenv("NESSIE_JAVA_HOME"),
		"-Dquarkus.http.host="+loopback, "-Dquarkus.http.port="+ports[0],
		"-Dquarkus.management.host="+loopback, "-Dquarkus.management.port="+ports[1],
		"-Dquarkus.otel.sdk.disabled=true", "-Dquarkus.http.access-log.enabled=false",
		"-Dnessie.version.store.type=JDBC2", "-Dnessie.version.store.persist.jdbc.datasource=postgresql",
		"-Dquarkus.datasource.postgresql.jdbc.url="+p.database.jdbcURL(p.name),
		"-Dquarkus.datasource.postgresql.username="+role, "-Dquarkus.datasource.postgresql.jdbc.max-size="+poolSize,
		// By default a commit that keeps losing the race for its branch fails after five seconds.
		"-Dnessie.version.store.persist.commit-timeout-millis=100000",
		"-Dnessie.catalog.default-warehouse=lake", "-Dnessie.catalog.warehouses.lake.location="+s3Warehouse,
		s3+"endpoint="+endpoint, s3+"region="+s3Region, s3+"path-style-access=true",
		s3+"access-key=urn:nessie-secret:quarkus:minio", "-Dminio.name="+s3Key, "-Dminio.secret="+s3Secret,
		"-jar", os.Getenv("NESSIE_JAR"))
	if err != nil {
		return err
	}
	return p.measure(driver.Target{REST: []string{url}, PIDs: []int{pid}}, driver.Load, driver.Commit)
}

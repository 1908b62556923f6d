# shellcheck shell=bash disable=SC2154 # Variables come from pins.sh, cache.sh and tools.sh.
# The servers that the benchmark compares Tarn with.

# The jar needs Java 21 or later.
need_nessie() {
	need_java25
	local name=nessie-$nessie_version
	cached "$name" from_nessie_jar
	export NESSIE_JAR=$cache/$name/nessie.jar NESSIE_JAVA_HOME=$java25_home
}

from_nessie_jar() {
	download_from_maven "$1/nessie.jar" \
		"org/projectnessie/nessie/nessie-quarkus/$nessie_version/nessie-quarkus-$nessie_version-runner.jar" "$nessie_sha256"
}

need_seaweedfs() {
	local name=seaweedfs-$seaweedfs_version
	cached "$name" from_conda_forge "seaweedfs=$seaweedfs_version"
	PATH=$cache/$name/bin:$PATH
}

# Hive 2.3 comes with pyspark, but without a driver or a schema for Postgres.
need_hive_metastore() {
	need_python
	local driver=postgresql-jdbc-$postgres_jdbc_version schema=hive-schema-$hive_schema_version spark_jars
	cached "$driver" from_maven org/postgresql postgresql "$postgres_jdbc_version" "$postgres_jdbc_sha256"
	cached "$schema" from_hive_archive
	spark_jars=$(echo "$virtualenv"/lib/python*/site-packages/pyspark/jars)
	export HIVE_CLASSPATH="$spark_jars/*:$cache/$driver/postgresql.jar" HIVE_SCHEMA=$cache/$schema
}

from_hive_archive() {
	local version=$hive_schema_version
	download_from_maven "$1/hive.tar.gz" \
		"org/apache/hive/hive-standalone-metastore/$version/hive-standalone-metastore-$version-bin.tar.gz" "$hive_schema_sha256"
	tar -xzf "$1/hive.tar.gz" -C "$1" --strip-components 5 "apache-hive-metastore-$version-bin/scripts/metastore/upgrade/postgres"
	rm "$1/hive.tar.gz"
}

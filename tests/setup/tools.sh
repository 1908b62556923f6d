# shellcheck shell=bash disable=SC2154 # Variables come from pins.sh and cache.sh.
# One need_* function per tool. Each installs its tool if it is missing, then puts it on PATH or
# names it in a variable that the tests read.

need_golangci_lint() {
	local name=golangci-lint-$golangci_lint_version
	cached "$name" from_conda_forge "golangci-lint=$golangci_lint_version"
	PATH=$cache/$name/bin:$PATH
	# Its cache holds absolute paths, so findings from another checkout would miss this one's exclusions.
	GOLANGCI_LINT_CACHE=$cache/golangci-lint-cache/$(pwd | sha256 | cut -c 1-12)
	export GOLANGCI_LINT_CACHE
}

need_gotestsum() {
	cached "gotestsum-$gotestsum_version" from_go "gotest.tools/gotestsum@v$gotestsum_version"
	PATH=$cache/gotestsum-$gotestsum_version/bin:$PATH
}

# The race detector needs cgo everywhere but on macOS.
need_c_compiler() {
	if [[ $OSTYPE != darwin* ]] && ! have "$(go env CC | cut -d ' ' -f 1)"; then
		from_system "a C compiler" "gcc libc6-dev" gcc gcc
	fi
}

# The machine's own, with pgbench, because under root Postgres runs as a user who can't read the cache.
need_postgres() {
	if find_postgres; then return; fi
	from_system Postgres postgresql "postgresql-server postgresql-contrib" postgresql@17
	find_postgres || die "set POSTGRES_BIN to the folder of Postgres's programs"
}

find_postgres() {
	local dir
	for dir in "${POSTGRES_BIN:-}" "$(pg_config --bindir 2>/dev/null)" /usr/lib/postgresql/*/bin /usr/bin {/opt/homebrew,/usr/local}/opt/postgresql@17/bin; do
		if [[ -x $dir/postgres && -x $dir/pgbench ]]; then
			export POSTGRES_BIN=$dir
			return
		fi
	done
	return 1
}

need_pgbouncer() {
	PATH=$PATH:/usr/sbin # where Debian puts it
	have pgbouncer || from_system PgBouncer pgbouncer pgbouncer pgbouncer
}

need_python() {
	need_virtualenv python-packages tests/setup/requirements.txt
	PATH=$virtualenv/bin:$PATH
}

# need_virtualenv NAME REQUIREMENTS_FILE leaves the environment's path in $virtualenv.
need_virtualenv() {
	local name
	name=$1-$(sha256 <"$2" | cut -c 1-12)
	virtualenv=$cache/$name
	if [[ ! -e $virtualenv ]]; then
		cached "python-$python_version" from_conda_forge "python=$python_version"
		cached "$name" from_requirements "$2"
	fi
}

# from_requirements DIR FILE
from_requirements() {
	"$cache/python-$python_version/bin/python" -m venv "$1"
	"$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --requirement "$2"
}

need_dbt() {
	need_virtualenv dbt tests/setup/requirements-dbt.txt
	export DBT_BIN=$virtualenv/bin/dbt
}

# What the Python client depends on, so that a test can install it offline.
need_wheels() {
	local name
	name=wheels-$(cat tests/setup/requirements.txt tests/setup/requirements-wheels.txt | sha256 | cut -c 1-12)
	cached "$name" from_wheels
	export PYTHON_WHEELS=$cache/$name
}

# from_wheels DIR downloads with the Python of need_python.
from_wheels() {
	python -m pip download --quiet --disable-pip-version-check --dest "$1" \
		--constraint tests/setup/requirements.txt --requirement tests/setup/requirements-wheels.txt
}

need_java() {
	if find_java; then return; fi
	cached "java-$java_version" from_conda_forge "openjdk=$java_version"
	find_java || die "Java 17 or 21 is needed: set JAVA_HOME to one"
}

# Exports the JAVA_HOME of the first Java that Spark runs on.
find_java() {
	local home
	home=$(java_home '17|21' "$java_version") && export JAVA_HOME=$home
}

# java_home RELEASES CACHED_VERSION prints the home of the first Java whose release fits the pattern.
java_home() {
	local java settings
	for java in "${JAVA_HOME:-}/bin/java" java "$cache/java-$2/lib/jvm/bin/java" \
		/usr/lib/jvm/*/bin/java {/opt/homebrew,/usr/local}/opt/openjdk{@17,}/bin/java; do
		settings=$("$java" -XshowSettings:properties -version 2>&1) || continue
		if grep -Eq "java\.specification\.version = ($1)\$" <<<"$settings"; then
			sed -n 's/^ *java\.home = //p' <<<"$settings"
			return 0
		fi
	done
	return 1
}

# Leaves in $java25_home a JDK that runs Trino 476, and reads the classes of the newest Trino.
need_java25() {
	if java25_home=$(java_home 25 "$java25_version") && [[ -x $java25_home/bin/javac ]]; then return; fi
	cached "java-$java25_version" from_conda_forge "openjdk=$java25_version"
	java25_home=$cache/java-$java25_version/lib/jvm
}

# need_iceberg_jar VARIABLE ARTIFACT SHA256
need_iceberg_jar() {
	cached "$2-$iceberg_version" from_maven org/apache/iceberg "$2" "$iceberg_version" "$3"
	export "$1=$cache/$2-$iceberg_version/$2.jar"
}

need_iceberg_spark_jars() {
	need_iceberg_jar ICEBERG_SPARK_JAR "$iceberg_spark_runtime" "$iceberg_spark_sha256"
	need_iceberg_jar ICEBERG_SPARK35_JAR "$iceberg_spark35_runtime" "$iceberg_spark35_sha256"
}

# Spark 4.1 itself comes with need_python.
need_spark() {
	need_iceberg_spark_jars
	need_iceberg_jar ICEBERG_AWS_JAR iceberg-aws-bundle "$iceberg_aws_sha256"
	need_virtualenv spark35 tests/setup/requirements-spark35.txt
	export SPARK35_PYTHON=$virtualenv/bin/python
}

# Flink takes Hadoop's classes from pyspark, and those for S3 from need_spark.
need_flink() {
	local name
	name=flink-$(sha256 <tests/setup/requirements-flink.txt | cut -c 1-12)
	cached "$name" from_flink_archive
	export FLINK_JARS=$cache/$name/deps/lib
	need_iceberg_jar ICEBERG_FLINK_JAR "$iceberg_flink_runtime" "$iceberg_flink_sha256"
}

# from_flink_archive DIR downloads with the Python of need_python. To install it, pip would compress every jar again.
from_flink_archive() {
	python -m pip download --quiet --disable-pip-version-check --no-deps --require-hashes --dest "$1" \
		--requirement tests/setup/requirements-flink.txt
	tar -xzf "$1"/*.tar.gz -C "$1" --strip-components 1
	rm "$1"/*.tar.gz
}

need_delta() {
	need_jars delta tests/setup/delta-jars.txt
	export DELTA_JARS=$jars
}

need_trino() {
	need_trino434
	need_trino476
}

# The package brings the Java that this Trino needs.
need_trino434() {
	cached trino-434 from_conda_forge trino-server=434
	export TRINO434_HOME=$cache/trino-434/opt/trino-server TRINO434_JAVA_HOME=$cache/trino-434/lib/jvm
}

need_trino476() {
	need_java25
	cached trino-server-476 from_trino476_archive
	export TRINO476_HOME=$cache/trino-server-476 TRINO476_JAVA_HOME=$java25_home
}

# from_trino476_archive DIR
from_trino476_archive() {
	download_from_maven "$1/server.tar.gz" io/trino/trino-server/476/trino-server-476.tar.gz "$trino476_sha256"
	tar -xzf "$1/server.tar.gz" -C "$1" --strip-components 1
	rm "$1/server.tar.gz"
}

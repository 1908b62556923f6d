# shellcheck shell=bash disable=SC2154 # Variables come from cache.sh.
# The metastore clients of Hive 3 and 4. Hive 2.3 comes with pyspark.

need_hive_clients() {
	need_jars hive-clients tests/setup/hive-jars.txt
	export HIVE_CLIENT_JARS=$jars
}

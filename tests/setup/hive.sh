# shellcheck shell=bash disable=SC2154 # Variables come from cache.sh.
# The metastore clients of Hive 3 and 4. Hive 2.3 comes with pyspark.

need_hive_clients() {
	local name
	name=hive-clients-$(sha256 <tests/setup/hive-jars.txt | cut -c 1-12)
	cached "$name" from_jar_list tests/setup/hive-jars.txt
	export HIVE_CLIENT_JARS=$cache/$name
}

# shellcheck shell=bash disable=SC2154 # Variables come from cache.sh.
# Apache Iceberg's REST Compatibility Kit, and the jars that it runs on.

need_kit_jars() {
	need_jars kit tests/kit/jars.txt
	export KIT_JARS=$jars
}

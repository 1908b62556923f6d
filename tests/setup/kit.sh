# shellcheck shell=bash disable=SC2154 # Variables come from cache.sh.
# Apache Iceberg's REST Compatibility Kit, and the jars that it runs on.

need_kit_jars() {
	local name
	name=kit-$(sha256 <tests/kit/jars.txt | cut -c 1-12)
	cached "$name" from_jar_list tests/kit/jars.txt
	export KIT_JARS=$cache/$name
}

# from_jar_list DIR FILE, where each line of FILE has a checksum and a path on Maven Central.
from_jar_list() {
	local checksum path
	while read -r checksum path; do
		if [[ $checksum == '#'* ]]; then continue; fi
		download_from_maven "$1/${path##*/}" "$path" "$checksum"
	done <"$2"
}

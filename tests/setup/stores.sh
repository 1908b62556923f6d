# shellcheck shell=bash disable=SC2154 # Variables come from pins.sh and cache.sh.
# Object stores for the tests. Each need_* function installs a server if it is missing and puts it on PATH.

need_minio() {
	cached "minio-$minio_version" from_conda_forge "minio-server=$minio_version"
	PATH=$cache/minio-$minio_version/bin:$PATH
}

need_fake_gcs_server() {
	local name=fake-gcs-server-$fake_gcs_server_version
	cached "$name" from_go "github.com/fsouza/fake-gcs-server@v$fake_gcs_server_version"
	PATH=$cache/$name/bin:$PATH
}

need_azurite() {
	if ! have npm; then from_system "Node.js and npm" "nodejs npm" "nodejs npm" node; fi
	cached "azurite-$azurite_version" from_npm "azurite@$azurite_version"
	PATH=$cache/azurite-$azurite_version/node_modules/.bin:$PATH
}

# from_npm DIR PACKAGE@VERSION
from_npm() {
	mkdir -p "$1"
	npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error "$2"
}

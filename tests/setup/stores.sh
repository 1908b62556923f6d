# shellcheck shell=bash disable=SC2154 # Variables come from cache.sh.
# Object stores for the tests. Each need_* function installs a server if it is missing and puts it on PATH.

minio_version=2025.01.20

need_minio() {
	cached "minio-$minio_version" install_minio
	PATH=$cache/minio-$minio_version/bin:$PATH
}

# install_minio DIR leaves the server at DIR/bin/minio.
install_minio() {
	if have micromamba; then
		from_conda_forge "$1" "minio-server=$minio_version"
	else
		from_go "$1" github.com/minio/minio@RELEASE.2025-01-20T14-49-07Z
	fi
}

# shellcheck shell=bash disable=SC2154 # Versions come from pins.sh.
# The tool cache, and the ways to get something into it.

cache=${TARN_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tarn-tests}
unfinished_install=

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
	printf '%s: %s\n' "$0" "$*" >&2
	exit 1
}

[[ $cache == /* ]] || die "the test cache must be an absolute path, not $cache"

# cached NAME INSTALLER [ARG...] makes $cache/NAME exist, by calling INSTALLER DIR [ARG...] if it
# doesn't. Python and conda environments can't be moved, so DIR is unique and final, and a link to
# it marks it complete. An interrupted or concurrent run thus never sees half an install.
cached() {
	local name=$1 installer=$2 outer_install=$unfinished_install
	if [[ -e $cache/$name ]]; then return; fi
	say "installing $name into $cache"
	mkdir -p "$cache/store"
	unfinished_install=$(mktemp -d "$cache/store/$name.XXXXXX")
	local dir=$unfinished_install/root
	"$installer" "$dir" "${@:3}"
	unfinished_install=$outer_install
	ln -sfn "$dir" "$cache/$name"
}

discard_unfinished_install() {
	if [[ -n $unfinished_install ]]; then rm -rf "$unfinished_install"; fi
}

# Prints the SHA-256 of standard input.
sha256() {
	if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# download FILE URL SHA256
download() {
	curl --fail --silent --show-error --location --retry 3 --create-dirs --output "$1" "$2"
	[[ $(sha256 <"$1") == "$3" ]] || die "$2 does not have the pinned checksum $3"
}

need_micromamba() {
	if have micromamba; then return; fi
	cached "micromamba-$micromamba_version" from_micromamba_release
	PATH=$cache/micromamba-$micromamba_version/bin:$PATH
}

# from_micromamba_release DIR takes its makers' bare program, which needs nothing to unpack it.
from_micromamba_release() {
	local platform checksum releases=https://github.com/mamba-org/micromamba-releases/releases/download
	case $(uname -sm) in
	"Linux x86_64") platform=linux-64 checksum=$micromamba_linux_64_sha256 ;;
	"Linux aarch64") platform=linux-aarch64 checksum=$micromamba_linux_aarch64_sha256 ;;
	"Darwin x86_64") platform=osx-64 checksum=$micromamba_osx_64_sha256 ;;
	"Darwin arm64") platform=osx-arm64 checksum=$micromamba_osx_arm64_sha256 ;;
	*) die "no micromamba is pinned for $(uname -sm): put one on PATH" ;;
	esac
	download "$1/bin/micromamba" "$releases/$micromamba_version/micromamba-$platform" "$checksum"
	chmod +x "$1/bin/micromamba"
}

# from_conda_forge DIR PACKAGE=VERSION...
from_conda_forge() {
	need_micromamba
	MAMBA_ROOT_PREFIX=$cache/mamba micromamba create --quiet --yes --prefix "$1" \
		--override-channels --channel conda-forge "${@:2}"
}

# from_go DIR PACKAGE@VERSION
from_go() {
	GOBIN=$1/bin go install "$2"
}

# download_from_maven FILE PATH SHA256
download_from_maven() {
	download "$1" "https://repo.maven.apache.org/maven2/$2" "$3"
}

# from_maven DIR GROUP_PATH ARTIFACT VERSION SHA256 leaves the jar at DIR/ARTIFACT.jar.
from_maven() {
	download_from_maven "$1/$3.jar" "$2/$3/$4/$3-$4.jar" "$5"
}

# from_jar_list DIR FILE, where each line of FILE has a checksum and a path on Maven Central.
from_jar_list() {
	local checksum path
	while read -r checksum path; do
		if [[ $checksum == '#'* ]]; then continue; fi
		download_from_maven "$1/${path##*/}" "$path" "$checksum"
	done <"$2"
}

# need_jars NAME FILE leaves the folder of the jars that FILE lists in $jars.
need_jars() {
	jars=$cache/$1-$(sha256 <"$2" | cut -c 1-12)
	cached "${jars##*/}" from_jar_list "$2"
}

# from_system WHAT APT_PACKAGES DNF_PACKAGES BREW_PACKAGES is the last resort, because it changes
# the machine outside the cache.
from_system() {
	local what=$1 as_root=(env)
	if ((EUID != 0)); then as_root=(sudo env); fi
	say "installing $what with the system's package manager"
	# shellcheck disable=SC2086 # Each argument is a list of packages.
	if [[ $OSTYPE == darwin* ]] && have brew; then
		brew install $4
	elif have apt-get; then
		"${as_root[@]}" apt-get update -q &&
			"${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $2
	elif have dnf; then
		"${as_root[@]}" dnf install -y $3
	else
		false
	fi || die "could not install $what: install it yourself and run this again"
}

# shellcheck shell=bash disable=SC2154 # Variables come from pins.sh and cache.sh.
# What the tests of the web UI and of docker/ need, besides Python packages.

need_chromium() {
	local candidate
	for candidate in "${CHROMIUM:-}" chromium chromium-browser google-chrome \
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
		if have "$candidate"; then
			CHROMIUM=$(command -v "$candidate")
			export CHROMIUM
			return
		fi
	done
	[[ $OSTYPE != darwin* ]] || die "install Google Chrome, or set CHROMIUM to a browser's path"
	from_system Chromium "chromium fonts-liberation" chromium ""
	CHROMIUM=$(command -v chromium || command -v chromium-browser)
	export CHROMIUM
}

# Compose reads its file with no container engine, and Prometheus reads the alerts.
need_deployment_linters() {
	local name=compose-$compose_version-prometheus-$prometheus_version
	cached "$name" from_conda_forge "docker-compose=$compose_version" "prometheus=$prometheus_version"
	export COMPOSE=$cache/$name/bin/docker-compose PROMETHEUS=$cache/$name/bin/prometheus
}

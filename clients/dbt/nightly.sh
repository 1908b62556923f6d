#!/usr/bin/env bash
# Builds the project on a fresh branch, and publishes it only if every model and test passes.
set -euo pipefail
cd "$(dirname "$0")"

DBT_BRANCH=nightly-$(date -u +%Y%m%d-%H%M%S)-$RANDOM
export DBT_BRANCH
code=$(git rev-parse --verify HEAD 2>/dev/null) || code=unknown

tarn branch create "$DBT_BRANCH" --from main --ttl 7d
dbt build "$@"
# With --strict, two runs that overlap cannot both append the same rows.
tarn merge "$DBT_BRANCH" --into main --strict -m "Publish $DBT_BRANCH" --meta "git.commit=$code"
tarn branch delete "$DBT_BRANCH"

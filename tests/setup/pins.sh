# shellcheck shell=bash disable=SC2034
# Versions of the test tools. Python packages are pinned in requirements.txt.

golangci_lint_version=2.12.2
gotestsum_version=1.13.0
python_version=3.11.17
java_version=17.0.18

iceberg_version=1.12.0
iceberg_spark_runtime=iceberg-spark-runtime-4.1_2.13
iceberg_spark_sha256=3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82

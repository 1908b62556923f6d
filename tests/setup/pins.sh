# shellcheck shell=bash disable=SC2034
# Versions of the test tools. Python packages are pinned in requirements.txt.

golangci_lint_version=2.12.2
gotestsum_version=1.13.0
python_version=3.11.17
java_version=17.0.18

iceberg_version=1.12.0
iceberg_spark_runtime=iceberg-spark-runtime-4.1_2.13
iceberg_spark_sha256=3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82
iceberg_spark35_runtime=iceberg-spark-runtime-3.5_2.12
iceberg_spark35_sha256=8dd8c90e54ed1a20f2461309d047a255ee56382eb7c0a46162b27a4936fd86dc
iceberg_aws_sha256=dd7e49ffa4ac9b215bed846581991259e3aec9bb2fa08d6cec029c46cd66d957

trino_version=434

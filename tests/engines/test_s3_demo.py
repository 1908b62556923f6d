"""The demo on an S3 warehouse."""

import json

from harness import minio
from harness.server import serve


def test_the_demo_loads_and_merges(binary, lake, tmp_path):
    flags = ["--demo", "--warehouse", f"s3://{minio.BUCKET}/demo"]
    with serve(binary, tmp_path, *flags, AWS_ENDPOINT_URL=lake.store.endpoint) as server:
        server.tarn("merge", "dev", "--into", "main")
        shown = json.loads(server.tarn("table", "head", "shop.customers", "--json"))
        assert shown["columns"][-1]["name"] == "tier"
        assert shown["rows"]

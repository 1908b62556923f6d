"""No container engine runs here: docker/ is linted, and its settings run as plain processes."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from harness import provided
from harness.cli import Cli
from harness.compose import DOCKER, Compose, image_environment
from harness.documented import properties
from harness.process import START_SECONDS, free_address, service

MANIFESTS = DOCKER / "kubernetes" / "tarn.yaml"


def get(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


@pytest.fixture
def compose(binary, tmp_path):
    stack = Compose(binary, tmp_path)
    with ExitStack() as stack.database, stack.run("minio", stack.services["minio"]["entrypoint"]):
        stack.database.enter_context(stack.postgres())
        yield stack


def test_the_linters_pass():
    subprocess.run(["hadolint", *DOCKER.rglob("Dockerfile")], check=True)
    subprocess.run(["kubernetes-validate", "--strict", MANIFESTS], check=True)


def test_trino_merges_the_demo(compose, trino476, unique):
    keys = compose.services["trino"]["environment"]
    # The shared Trino has other keys in its environment.
    own_keys = {
        "s3.aws-access-key": keys["AWS_ACCESS_KEY_ID"],
        "s3.aws-secret-key": keys["AWS_SECRET_ACCESS_KEY"],
    }

    def catalog(name, more):
        text = (DOCKER / "trino" / "catalog" / f"{name}.properties").read_text()
        return trino476.catalog(properties(compose.here(text)) | more, name=f"{name}_{unique}")

    with compose.run("tarn", ["tarn", *compose.services["tarn"]["command"]]):
        deadline = time.monotonic() + START_SECONDS
        while get(compose.here("http://tarn:8181/readyz"))[0] != 200:
            assert time.monotonic() < deadline, "it never became ready"
            time.sleep(0.1)
        lake = catalog("lake", own_keys)
        lake("""INSERT INTO "shop@dev".returns VALUES (9, 'late')""")
        catalog("tarn", {})("CALL system.merge(source => 'dev', target => 'main')")
        assert lake("SELECT count(*) FROM shop.returns") == [(4,)]


def test_a_pod_is_probed_logged_and_scraped(compose, binary, tmp_path):
    deployment = next(yaml.safe_load_all(MANIFESTS.read_text()))
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    secret = dict(compose.services["tarn"]["environment"])
    del secret["TARN_HMS_LISTEN"]
    secret["TARN_SECRET_HOOK"] = "a test's secret"
    url, log = compose.here("http://tarn:8181"), tmp_path / "pod.log"

    def probe(kind):
        return url + container[f"{kind}Probe"]["httpGet"]["path"]

    def run(*flags):
        env = compose.environment(image_environment() | secret)
        command = [binary, *container["args"], *flags]
        return service(command, ready_url=probe("readiness"), log=log, env=env)

    with run("--admin-token-file", "token"):
        token = (tmp_path / "token").read_text().strip()
    with run():
        assert get(probe("startup"), Host="10.1.2.3:8181")[0] == 200
        tarn = partial(Cli(binary, url, tmp_path), "--token", token)
        tarn("gc")
        tarn("webhook", "add", "refused", "--url", f"{url}/nothing", "--secret", "HOOK")
        tarn("tag", "create", "v1")
        metrics = get(f"{url}/metrics")[1]
        assert "tarn_database_up 1" in metrics
        assert "tarn_gc_failing 0" in metrics
        assert re.search(r'tarn_webhook_lag_seconds{webhook="refused"} [\d.]*[1-9]', metrics)
        rules = load_alerts(tmp_path)
        for name in re.findall(r"tarn_\w+", " ".join(rule["query"] for rule in rules)):
            assert name in metrics

        compose.database.close()
        assert (get(probe("liveness"))[0], get(probe("readiness"))[0]) == (200, 503)
        assert "tarn_database_up 0" in get(f"{url}/metrics")[1]
        headers = {"Authorization": f"Bearer {token}", "X-Request-Id": "job-42"}
        for path in ("/api/v1/branches", "/iceberg/v1/config", "/"):
            status, text = get(url + path, **headers)
            assert status == 503
            assert "(request job-42)" in text
    lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
    failures = [line for line in lines if line.get("request_id") == "job-42" and "error" in line]
    assert len(failures) == 3
    assert any(line.get("status") == 503 and line["path"] == "/iceberg/v1/config" for line in lines)
    assert token not in log.read_text()


def load_alerts(directory):
    """Return the rules as a real Prometheus has read them."""
    (directory / "prometheus.yml").write_text(f"rule_files: [{DOCKER / 'alerts.yaml'}]")
    address = free_address()
    url = f"http://{address}/api/v1/rules"
    command = [provided("PROMETHEUS"), f"--web.listen-address={address}"]
    with service(command, ready_url=url, ready_text="Tarn", log=directory / "alerts.log", env={}):
        return json.loads(get(url)[1])["data"]["groups"][0]["rules"]

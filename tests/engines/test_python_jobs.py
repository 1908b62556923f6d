"""Transactions and pins of the Python client."""

import runpy
import subprocess

import pytest

from harness.front import in_front_of
from harness.python_client import package as tarn
from harness.python_shop import open_shop


@pytest.fixture
def shop(server, unique, monkeypatch):
    yield from open_shop(server, unique, monkeypatch)


def branch_exists(shop, job):
    return job.branch in [branch.name for branch in shop.client.branches()]


def test_a_transaction_publishes_in_one_commit(shop):
    before, job = shop.head(), shop.transaction(message="Load", meta={"run": "7"})
    with job as catalog:
        shop.append(catalog, 2)
        shop.append(catalog, 3)
        assert shop.ids() == [1]
        assert shop.client.branch(job.branch).expires_at

    merge = shop.head()
    assert (job.result.commit, merge.message, merge.parents[0]) == (merge, "Load", before.id)
    assert (merge.meta["run"], merge.meta["tarn.inputs"]) == ("7", before.id)
    assert shop.ids() == [1, 2, 3]
    assert not branch_exists(shop, job)
    with pytest.raises(tarn.InvalidError, match="one block"), job:
        pass


def test_a_block_that_wrote_nothing_makes_no_commit(shop):
    job = shop.transaction()
    with job:
        shop.append(shop.client.catalog(shop.prod), 2)
        before = shop.head()

    assert (shop.head(), job.result.commit, branch_exists(shop, job)) == (before, None, False)


@pytest.mark.parametrize("error", [ValueError("bad row"), KeyboardInterrupt(), SystemExit(0)])
def test_an_exception_passes_and_publishes_nothing(shop, error):
    before, job = shop.head(), shop.transaction()
    with pytest.raises(type(error)) as raised, job as catalog:
        shop.append(catalog, 2)
        raise error

    assert raised.value is error
    assert (shop.head(), branch_exists(shop, job)) == (before, False)


def test_a_failed_clean_up_changes_no_outcome(shop, server, caplog):
    with in_front_of(server.tarn.server_url) as front:
        front.lose = "DELETE /api/v1/branches"
        with pytest.raises(ZeroDivisionError), shop.transaction(server=front.url):
            raise ZeroDivisionError
        with shop.transaction(server=front.url) as catalog:
            shop.append(catalog, 2)

    assert shop.ids() == [1, 2]
    assert caplog.text.count("left to expire") == 2


def test_a_conflict_keeps_the_branch(shop, server):
    job = shop.transaction(strict=True)
    with pytest.raises(tarn.ConflictError) as raised, job as catalog:
        shop.append(catalog, 2)
        shop.append(shop.client.catalog(shop.prod), 3)

    error = raised.value
    [conflict] = error.conflicts
    assert (conflict.name, error.kept_branch, shop.ids()) == (shop.orders, job.branch, [1, 3])
    assert conflict.reason in error.message
    assert str(error).startswith(error.message) and f"{job.branch} is kept" in str(error)
    shop.client.merge(job.branch, shop.prod, take={shop.orders: "source"})
    assert shop.ids() == [1, 2]


def test_a_lost_reply_keeps_the_branch_and_is_not_retried(shop, server):
    with in_front_of(server.tarn.server_url) as front:
        front.lose = "POST /api/v1/merge"
        job = shop.transaction(server=front.url)
        with pytest.raises(tarn.OutcomeUnknownError, match="is kept") as raised, job as catalog:
            shop.append(catalog, 2)

    assert "tarn running list" in str(raised.value)
    assert [path for path, _ in front.seen].count("/api/v1/merge") == 1
    assert shop.client.merge(raised.value.kept_branch, shop.prod).commit is None
    assert shop.ids() == [1, 2]


def test_a_branch_that_went_during_the_block_is_not_published(shop, server):
    job = shop.transaction()
    with pytest.raises(tarn.BranchGoneError) as raised, job as catalog:
        shop.append(catalog, 2)
        last = shop.client.delete_branch(job.branch).head.id

    assert last in str(raised.value)
    assert (shop.ids(), shop.ids(shop.client.catalog(last))) == ([1], [1, 2])


def test_what_cannot_be_published_fails_before_the_work(shop, unique):
    shop.client.create_tag(unique)
    with pytest.raises(tarn.TarnError, match=unique), tarn.transaction(unique):
        pytest.fail("the block ran")
    with pytest.raises(tarn.InvalidError, match="text to text"):
        shop.transaction(meta={"run": 7})


def test_the_revision_of_the_calling_code_is_recorded(shop, unique, tmp_path, monkeypatch):
    script, runs = tmp_path / "job.py", iter(range(100))
    script.write_text("import tarn\ntarn.pin(name)\nwith tarn.transaction(prod) as c: work(c, 2)\n")

    def git(*arguments):
        settings = ["-c", "user.name=t", "-c", "user.email=t@t", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=tmp_path, text=True)

    def recorded():
        name = f"{unique}-{next(runs)}"
        runpy.run_path(str(script), {"name": name, "prod": shop.prod, "work": shop.append})
        on_tag, on_merge = (
            {key: value for key, value in holder.meta.items() if key.startswith("git.")}
            for holder in (shop.client.tag(name), shop.head())
        )
        assert on_tag == on_merge
        return on_merge

    assert recorded() == {}
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "-m", "Add a job")
    clean = {"git.commit": git("rev-parse", "HEAD").strip(), "git.dirty": "false"}
    for remote, shown in {
        "https://ann:se@cret@git.invalid/jobs": {"git.remote": "https://git.invalid/jobs"},
        "git@git.invalid:jobs.git": {"git.remote": "git.invalid:jobs.git"},
        "https://ann:se/cret@git.invalid/jobs": {},
        "https://git.invalid/jobs?token=secret": {},
    }.items():
        git("config", "remote.origin.url", remote)
        assert recorded() == clean | shown
    (tmp_path / "new.py").touch()
    assert recorded() == clean | {"git.dirty": "true"}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert recorded() == {}


def test_a_rerun_reads_the_pinned_inputs(shop, unique):
    first = tarn.pin(unique, shop.prod, meta={"try": "1"})
    shop.append(shop.client.catalog(shop.prod), 2)

    assert shop.ids(first) == shop.ids(tarn.pin(unique, shop.prod, meta={"try": "2"})) == [1]
    assert shop.client.tag(unique).meta["try"] == "1"
    with pytest.raises(Exception, match="only a branch takes writes"):
        shop.append(first, 3)
    with pytest.raises(tarn.PinError, match="was not pinned from"):
        tarn.pin(unique, shop.head().id)
    with pytest.raises(tarn.AlreadyExistsError):
        tarn.pin(shop.prod)


def test_a_deleted_pin_is_not_made_again_on_other_inputs(shop, unique):
    tarn.pin(unique, shop.prod)
    shop.append(shop.client.catalog(shop.prod), 2)
    pinned = shop.client.delete_tag(unique).head.id

    with pytest.raises(tarn.PinError, match=pinned):
        tarn.pin(unique, shop.prod)
    shop.client.create_tag(unique, shop.prod)
    with pytest.raises(tarn.PinError, match=pinned):
        tarn.pin(unique, shop.prod)

    shop.client.delete_tag(unique)
    assert shop.ids(tarn.pin(unique, pinned)) == [1]

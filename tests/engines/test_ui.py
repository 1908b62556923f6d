"""The web UI in Chromium, on the demo's shop."""

import json
import re
import shutil
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.schema import Schema
from pyiceberg.types import NestedField, StringType

from harness import browser as chromium
from harness.browser import click, look, visit
from harness.python_client import package as tarn
from harness.server import serve

CHECKS = "checks: [{name: known-tiers, tables: shop.customers, not-null: tier}]"


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as running:
        yield running


@pytest.fixture
def shop(binary, tmp_path):
    with serve(binary, tmp_path, "--demo") as server:
        yield server


@pytest.fixture
def page(browser, shop):
    with visit(browser, shop.tarn.server_url) as opened:
        yield opened


def catalog(server, branch):
    return RestCatalog("tarn", uri=server.iceberg_uri, warehouse=branch)


def browse_compare_merge_and_revert(page):
    look(page, "browse", "shop.orders")
    click(page, "shop.orders")
    look(page, "schema", "484 rows", "customer_id long", "month(ordered)")
    click(page, "Rows")
    look(page, "rows", "A sample of 50 rows")
    click(page, "Partitions")
    look(page, "partitions", "month=2026-05")
    page.get_by_text("Revision").click()
    look(page, "picker", "Branches dev main names prices sale Tags v1")
    click(page, "dev")
    assert "month=2026-04" in page.inner_text("main")
    page.get_by_label("Table", exact=True).get_by_text("History").click()
    look(page, "table-history", "4 of 4 snapshots")
    assert page.locator(".plot circle").count() == 4
    click(page, "Connect")
    look(page, "connect", "spark.sql.catalog.tarn.warehouse=dev")

    click(page, "Compare")
    look(page, "compare", "No conflicts", "tier string", "+120 rows", "5 commits")
    page.get_by_label("Message").fill("Publish April")
    click(page, "Merge into main")
    look(page, "merged", "Merged into main", "added shop.returns")
    click(page, "See the history")
    look(page, "history", "Publish April")
    assert page.locator(".graph circle.merge").count() == 2
    click(page, "Publish April")
    look(page, "commit", "added shop.returns")
    click(page, "Revert…")
    look(page, "revert", "No conflicts", "removed shop.returns")
    click(page, "Revert on main")
    look(page, "reverted", "Reverted on main")
    click(page, "Browse tables")
    assert "shop.returns" not in page.inner_text("ul")
    click(page, "shop.orders")
    assert "484 rows" in page.inner_text("main")


def test_from_browsing_to_reverting(page, shop):
    page.goto("/")
    browse_compare_merge_and_revert(page)
    assert "shop.returns" in shop.tarn("table", "list", "--at", "main~1")

    page.goto("/ui/table?table=shop.products&tab=connect&rev=v1")
    variables = {}
    exec("\n".join(page.locator("pre").all_inner_texts()[-2:]), variables)
    assert variables["rows"].column_names == ["id", "name", "price"]


def test_the_same_after_signing_in(binary, browser, tmp_path):
    with serve(binary, tmp_path, "--demo"):
        shutil.rmtree(tmp_path / "home")
    with (
        serve(binary, tmp_path, "--auth", principal="nobody") as server,
        visit(browser, server.tarn.server_url) as page,
    ):
        admin = (tmp_path / "data" / "admin-token").read_text().strip()
        tarn = partial(server.tarn, "--token", admin)

        def sign_in(token):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            page.wait_for_load_state()

        assert page.goto("/?namespace=shop").status == 401
        look(page, "sign-in", "Sign in to Tarn")
        sign_in("wrong")
        page.get_by_role("alert").wait_for()
        look(page, "sign-in-refused", "token")
        sign_in(admin)
        page.wait_for_url("**/?namespace=shop")
        assert page.evaluate("document.cookie") == ""
        assert page.request.get("/api/v1/branches").status == 401
        browse_compare_merge_and_revert(page)
        assert json.loads(tarn("log", "--json"))[0]["author"] == "admin"
        click(page, "Sign out")

        tarn("role", "grant", "readers", "read", "--refs", "*", "--namespaces", "*")
        tarn("role", "add", "readers", "ann")
        token = json.loads(tarn("token", "create", "ann", "--json"))
        page.goto("/ui/compare?source=dev&target=main")
        sign_in(token["secret"])
        page.get_by_role("button", name="Sign out").wait_for()
        look(page, "compare-as-reader", "ann lacks")
        assert page.get_by_role("button", name="Merge into").count() == 0
        assert page.goto("/ui/exports").status == 403
        look(page, "forbidden", "Not allowed")
        tarn("role", "revoke", "readers", "read", "--refs", "*", "--namespaces", "*")
        tarn("role", "grant", "readers", "read", "--refs", "dev", "--namespaces", "*")
        page.goto("/")
        look(page, "refs-without-main", "Branches and tags", "dev")
        tarn("token", "revoke", token["id"])
        assert page.reload().status == 401


def test_a_branch_a_tag_and_a_merge_request(page, shop):
    page.goto("/ui/refs?rev=dev")
    page.get_by_label("New branch").fill("etl/april")
    click(page, "Create branch")
    look(page, "new-branch", "etl/april", "shop.returns")
    page.goto("/ui/refs?kind=tag")
    page.get_by_label("New tag").fill("may")
    click(page, "Create tag")
    assert shop.tarn.head("may") == shop.tarn.head("main")
    click(page, "Branches and tags")
    look(page, "refs", "etl/april")

    click(page, "Compare etl/april")
    page.get_by_label("Message").fill("Publish April\nAs agreed.")
    click(page, "Open a merge request")
    report = partial(shop.tarn, "request", "status", "1", "dbt", "--commit", shop.tarn.head("dev"))
    report("pending", "--description", "12 of 40 tests")
    page.reload()
    look(page, "request", "As agreed.", "pending dbt", "+120 rows")
    assert page.get_by_role("button", name="Merge into main").is_disabled()
    report("success")
    click(page, "Merge requests")
    look(page, "requests", "etl/april into main")
    click(page, "Publish April")
    click(page, "Merge into main")
    page.reload()  # sends the form again
    page.wait_for_url("**/ui/request?id=1")
    look(page, "request-merged", "It landed as")
    assert "shop.returns" in shop.tarn("table", "list")


def test_checks_and_conflicts_stop_a_merge(page, shop):
    tarn, before = shop.tarn, shop.tarn.head("main")
    (tarn.home / "checks.yaml").write_text(CHECKS)
    tarn("check", "apply", "checks.yaml")
    customers = catalog(shop, "dev").load_table("shop.customers")
    customers.append(customers.scan("tier IS NULL", limit=2).to_arrow())
    page.goto("/ui/compare?source=dev")
    look(page, "checks-not-run", "have not run")
    click(page, "Run checks")
    look(page, "checks-failed", "The checks failed", "failed known-tiers on shop.customers")
    click(page, "Merge into main")
    look(page, "merge-refused", "The checks did not pass", "The change was not made")
    click(page, "Checks")
    look(page, "check-run", "known-tiers")
    assert tarn.head("main") == before

    tarn("table", "drop", "shop.customers")
    page.goto("/ui/compare?source=dev")
    look(page, "conflict", "1 conflict", "dev changes it, and main dropped it")
    page.get_by_label("Keep main’s version").check()
    page.get_by_label("Message").fill("April & May\n</textarea>")
    page.get_by_label("Squash").check()
    tarn("table", "drop", "shop.products", "--at", "dev")
    click(page, "Merge into main")
    look(page, "source-moved", "dev has moved")
    click(page, "Go back")
    assert page.get_by_label("Message").input_value() == "April & May\n</textarea>"
    assert page.get_by_label("Squash").is_checked()
    assert not page.get_by_label("Keep main’s version").is_checked()
    page.get_by_label("Squash").uncheck()
    page.get_by_label("Keep main’s version").check()
    click(page, "Open a merge request")
    assert "cannot hold a choice" in page.inner_text("main")
    click(page, "Go back")
    assert not page.get_by_label("Squash").is_checked()
    page.get_by_label("Keep main’s version").check()
    click(page, "Merge into main")
    assert tarn("table", "list").split() == ["shop.orders", "shop.returns"]

    returns = catalog(shop, "main").load_table("shop.returns")
    returns.append(returns.scan().to_arrow())
    page.goto("/ui/revert?id=main~1")
    look(page, "revert-conflict", "1 conflict", "Keep the present version")


def test_a_refused_name_can_be_corrected(page, shop):
    page.goto("/ui/refs?kind=tag")
    page.get_by_label("New tag").fill('a "b"')
    page.get_by_label("From").fill("dev")
    page.get_by_label("Message").fill("For the audit")
    click(page, "Create tag")
    click(page, "Go back")
    assert page.get_by_label("New tag").input_value() == 'a "b"'

    page.get_by_label("New tag").fill("audit")
    click(page, "Create tag")
    assert shop.tarn.head("audit") == shop.tarn.head("dev")
    page.goto("/ui/refs?kind=tag")
    assert "For the audit" in page.inner_text("main")


def test_a_later_page_merges_only_what_it_shows(page, shop):
    dev, before = catalog(shop, "dev"), shop.tarn.head("main")
    for number in range(50):
        dev.create_namespace(f"n{number}")
    page.goto("/ui/compare?source=dev")
    dev.drop_table("shop.products")
    click(page, "Next page")
    assert "shop.orders" in page.inner_text("main")
    assert "shop.products" not in " ".join(page.locator(".change").all_inner_texts())
    click(page, "Merge into main")
    assert "dev has moved" in page.inner_text("main")
    assert shop.tarn.head("main") == before


def test_exports_and_collections(page, shop, tmp_path):
    to = str(tmp_path / "data" / "warehouse" / "exports")
    shop.tarn("export", "symlink", "main", "--to", to, "--follow")
    location = catalog(shop, "main").load_table("shop.orders").location()
    location = location.removesuffix("/tarn.empty")
    (Path(location.removeprefix("file://")) / "data" / "stray.parquet").write_text("garbage")
    shop.tarn("gc")
    page.goto("/ui/exports")
    look(page, "exports", "Followed branches", "Export 1 done")
    click(page, "Export 1")
    look(page, "export", "shop.orders")
    click(page, "Collections")
    look(page, "collections", "Collection 1 done", "1 file, 7 B")
    click(page, "Collection 1")
    look(page, "collection", "shop.orders")
    page.goto("/ui/table?table=shop.orders")
    click(page, "Health")
    look(page, "health", "Small files 4", "The branch dev", "A collection measured this")
    storage = tarn.Client(shop.tarn.server_url).table("shop.orders").health.storage
    assert "dev" in [use.ref for use in storage.only_on]

    for data in Path(location.removeprefix("file://")).rglob("snap-*.avro"):
        data.unlink()
    for tab in ("rows", "partitions"):
        page.goto(f"/ui/table?table=shop.orders&tab={tab}")
        look(page, f"{tab}-failing", "snap-")
    page.goto("/ui/compare?source=dev")
    look(page, "compare-failing", "snap-", "tier string")


def test_a_collection_that_waits_is_shown_everywhere(binary, browser, tmp_path):
    with (
        serve(binary, tmp_path, "--gc-every", "1s") as server,
        visit(browser, server.tarn.server_url) as page,
    ):
        server.tarn("retention", "set", "main", "1m")
        deadline = time.monotonic() + 60
        while "asks for `tarn gc --yes`" not in server.tarn("gc", "--history"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert "tarn_gc_waiting 1" in page.request.get("/metrics").text()
        page.goto("/ui/history")
        look(page, "waiting", "Garbage collection waits for you", "run tarn gc --yes")
        click(page, "See why")
        look(page, "stopped", "a retention under an hour")


def test_an_empty_catalog_and_wrong_addresses(binary, browser, tmp_path):
    with serve(binary, tmp_path) as server, visit(browser, server.tarn.server_url) as page:
        for address, status, text in [
            ("", 200, "No tables here"),
            ("ui/search?text=x", 200, "No match"),
            ("ui/history", 200, "Create the catalog"),
            ("ui/commit?id=main", 200, "No table, view or namespace differs"),
            ("ui/compare", 200, "Choose a source"),
            ("ui/compare?source=main", 200, "Nothing to merge"),
            ("ui/requests", 200, "No merge request is open"),
            ("ui/refs?kind=tag", 200, "There are none"),
            ("ui/exports", 200, "Nothing has been exported"),
            ("ui/collections", 200, "No collection has run"),
            ("?rev=nope", 404, "nope"),
            ("ui/table?table=a.b", 404, "a.b"),
            ("ui/request?id=x", 400, "must be its number"),
            ("ui/history?page=x", 400, "page_token"),
            ("ui/nothing", 404, "no page"),
        ]:
            assert page.goto(f"/{address}").status == status, address
            look(page, "empty-" + re.sub(r"\W", "-", address), text)


def test_the_keyboard_alone_finds_a_column_and_a_phone_shows_it(page):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    for key in ("Tab", "Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("CITY\n")
    page.wait_for_url("**/ui/search*")
    look(page, "phone-search", "shop.customers city")
    for key in ("Tab", "Enter", *["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/ui/table*")
    look(page, "phone-table", "joined date")
    for name in ("compare?source=dev", "history", "refs"):
        page.goto(f"/ui/{name}")
        look(page, f"phone-{name.split('?')[0]}")


def test_html_is_shown_as_text(page, shop):
    html = "<img src=x onerror=alert(1)>\"'</textarea><script>alert(2)</script>"
    dev = catalog(shop, "dev")
    dev.create_namespace((html,), {html: html})
    schema = Schema(NestedField(1, html, StringType(), doc=html))
    table = dev.create_table((html, html), schema, properties={"comment": html, html: html})
    table.append(pa.table({html: [html]}))
    shop.tarn("branch", "create", "odd", "--from", "dev", "-m", html, "--author", html)
    shop.tarn("request", "open", "odd", "-m", html, "--author", html)

    def shows_text():
        assert html in page.inner_text("main")
        assert page.locator("main img, script").count() == 0

    page.goto("/?rev=dev")
    shows_text()
    page.get_by_role("searchbox").fill(html)
    click(page, "Search")
    shows_text()
    page.locator("ul a").first.click()
    look(page, "html")
    for tab in ("Rows", "Partitions", "Connect"):
        click(page, tab)
        shows_text()
    for address in ("request?id=1", "requests", "refs"):
        page.goto(f"/ui/{address}")
        shows_text()
    page.get_by_label("New branch").fill("<b>bold</b>")
    click(page, "Create branch")
    look(page, "refused-name", "<b>bold</b>", "The change was not made")
    page.goto("/ui/compare?source=dev")
    page.get_by_label("Message").fill(html)
    for step in ("Merge into main", "See the history", html, "Revert…"):
        shows_text()
        click(page, step)
    shows_text()


@contextmanager
def other_site(directory):
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        yield site.server_port
        site.shutdown()


def test_another_site_changes_nothing(browser, shop, tmp_path):
    url, before = shop.tarn.server_url, shop.tarn.head("main")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text(f"""
        <form method=post action={url}/ui/merge>
          <input name=source value=dev><input name=target value=main><button>Form</button>
        </form>
        <a href="{url}/ui/merge?source=dev&target=main">Link</a>
        <iframe src={url}/ui/compare?source=dev></iframe>""")
    merge = json.dumps({"source": "dev", "target": "main"})
    with other_site(tmp_path / "site") as port, browser.new_page() as page:
        # Another port of the same host counts as the same site for cookies.
        for host in ("localhost", "127.0.0.1"):
            page.goto(f"http://{host}:{port}/")
            assert page.frames[1].get_by_text("Merge into main").count() == 0
            send = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body})"
            page.evaluate(send, [f"{url}/api/v1/merge", merge])
            click(page, "Form")
            assert "may not call this server" in page.content()
            page.go_back()
            click(page, "Link")
            assert "There is no page" in page.content()
    assert shop.tarn.head("main") == before

"""What a browser keeps of the web UI after its user signs out."""

import shutil

from harness import browser as chromium
from harness.browser import click, look
from harness.server import serve


def test_back_shows_nothing_after_signing_out(binary, tmp_path):
    with serve(binary, tmp_path, "--demo"):
        shutil.rmtree(tmp_path / "home")
    # Not with `visit`, whose interception of requests turns the browser's cache off.
    with (
        serve(binary, tmp_path, "--auth", principal="nobody") as server,
        chromium.start() as browser,
        browser.new_page() as page,
    ):
        page.goto(f"{server.tarn.server_url}/?namespace=shop")
        page.get_by_label("Token").fill((tmp_path / "data" / "admin-token").read_text().strip())
        page.keyboard.press("Enter")
        click(page, "shop.orders")
        look(page, "before-sign-out", "484 rows")
        click(page, "Sign out")
        page.get_by_label("Token").wait_for()

        for _ in range(2):
            page.go_back()
            assert "Sign in to Tarn" in page.inner_text("main")

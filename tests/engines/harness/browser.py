"""Headless Chromium, which reaches nothing but loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Page, Route, sync_playwright

from harness import provided

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextmanager
def start() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=provided("CHROMIUM"), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def visit(browser: Browser, url: str) -> Iterator[Page]:
    """A new profile. It fails if a page asks for anything elsewhere, or breaks its own policy."""
    problems: list[str] = []

    def stay_on_loopback(route: Route) -> None:
        if urlsplit(route.request.url).hostname in ("127.0.0.1", "localhost"):
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    with browser.new_context(base_url=url, viewport={"width": 1200, "height": 500}) as context:
        context.route("**/*", stay_on_loopback)
        page = context.new_page()
        page.on("console", lambda line: problems.extend([line.text] * ("Policy" in line.text)))
        yield page
    assert not problems


def look(page: Page, name: str, *texts: str) -> None:
    """Require some texts and no sideways scrolling. With UI_SCREENSHOTS, keep a picture there."""
    page.wait_for_load_state()
    if folder := os.environ.get("UI_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
    shown = " ".join(page.inner_text("main").split())
    for text in texts:
        assert text in shown
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def click(page: Page, name: str) -> None:
    """Follow the first link, or press the first button, that has just this name."""
    link = page.get_by_role("link", name=name, exact=True)
    link.or_(page.get_by_role("button", name=name, exact=True)).first.click()
    page.wait_for_load_state()

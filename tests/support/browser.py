"""Opens a page in Debian's Chromium, or in Chrome, and notes whatever goes wrong in it."""

import shutil
from contextlib import contextmanager

from tests.support.tools import missing


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome") or missing("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def open_report(browser, path, view="", **options):
    """Fails if the page raises, complains, or asks for anything but itself."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True, **options)
    problems, requests = [], set()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.add(request.url))
    page.goto(path.as_uri() + (view and f"#{view}"))
    page.wait_for_selector("#name:not(:empty)")
    yield page
    page.close()
    assert (problems, requests) == ([], {path.as_uri()})


def report(user, *words):
    user.passmgr("report", *words, "-o", "report.html", PATH="")
    return user / "report.html"


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def is_in_view(page, selector, wholly=False):
    """Whether some of it, or all, is in the window and in every box that scrolls."""
    share = page.locator(selector).first.evaluate(
        """node => new Promise(done => new IntersectionObserver(
            ([entry]) => done(entry.intersectionRatio)).observe(node))"""
    )
    is_cut = page.locator(selector).first.evaluate("e => e.scrollHeight > e.clientHeight")
    return share == 1 and not is_cut if wholly else share > 0

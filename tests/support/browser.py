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
def open_report(browser, path, **options):
    """Fails if the page raises, complains, or asks for anything but itself."""
    page = browser.new_page(viewport={"width": 1400, "height": 860}, offline=True, **options)
    problems, requests = [], []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("#name:not(:empty)")
    yield page
    page.close()
    assert (problems, requests) == ([], [path.as_uri()])

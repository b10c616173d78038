"""The system's Chromium, driven by Playwright, with no way out of this machine."""

import contextlib
import shutil

import pytest

DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
PATIENCE_MS = 60_000

_FLAGS = ("disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update")
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextlib.contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="This test needs the extra `dev`.")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("This test needs Chromium on the PATH.")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        flags = [*(f"--{flag}" for flag in _FLAGS), _ONLY_LOOPBACK]
        with contextlib.closing(driver.chromium.launch(executable_path=path, args=flags)) as browser:
            yield browser


@contextlib.contextmanager
def new_page(browser, **settings):
    """A page of its own. An exception in its scripts, or a page wider than its window, fails the test."""
    with browser.new_context(**DESKTOP | {"locale": "en-GB"} | settings) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        assert not errors
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def wait_until(locator, condition):
    """Wait for a JavaScript function of the element to be true. The pages' policy forbids `eval`."""
    poll = f"async (node) => {{ for (const end = Date.now() + {PATIENCE_MS}; Date.now() < end; ) {{"
    poll += f" if (({condition})(node)) return true; await new Promise((on) => setTimeout(on, 50)); }} }}"
    assert locator.evaluate(poll), condition

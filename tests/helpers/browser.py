"""Headless Chromium, which can reach nothing but this machine."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def opened(file=None, checks_scripts=True):
    """A page, whose scripts have to run without an error if they are ours."""
    programs = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (browser := next(programs, None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=browser, args=_FLAGS).new_context()
        page, errors = context.new_page(), []
        context.on("weberror", lambda error: errors.append(error.error))
        if file:
            page.goto(file.as_uri())
        yield page
        assert not (errors and checks_scripts)

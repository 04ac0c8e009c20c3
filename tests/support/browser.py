"""Headless Chromium, for the live page."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from support.commands import read_until


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("the live page's tests need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        try:
            yield browser
        finally:
            browser.close()


def page_address(run):
    """Where a run that was started with --web says its page is."""
    return read_until(run.stderr, "The live page is at").split()[-1]

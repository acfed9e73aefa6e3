"""A headless Chromium, and a report that is open in it."""

import os
import shutil

import pytest

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1400,1100"""


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from selenium import webdriver  # only Debian's Python has it
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_script_timeout(120)
        yield driver


@pytest.fixture
def report(project, browser):
    """Writes the report and opens it. Nothing may reach the console, as a blocked request would."""

    from report.page import Page

    def make(*flags, command=("report", "policy.yaml", "out.html")):
        project.ogrdelta(*command, *flags)
        return Page(browser, project.folder / "out.html")

    browser.get_log("browser")
    yield make
    assert browser.get_log("browser") == []


@pytest.fixture
def phone(browser):
    """A function that makes the window a phone's, until the test ends."""
    screen = {"width": 390, "height": 750, "deviceScaleFactor": 1, "mobile": True}
    yield lambda: browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

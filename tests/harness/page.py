"""widen's status page, over HTTP and in a browser."""

import http.client
import json
import os
import re
import shutil
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from harness.checks import eventually
from harness.server import LOOPBACK, require


class Page:
    """Of a widen that was started with `--http 0`."""

    def __init__(self, running):
        found = eventually(
            lambda: re.search(r"page is at http://127\.0\.0\.1:(\d+)", running.stderr) or False
        )
        self.port = int(found[1])
        self.url = f"http://{LOOPBACK}:{self.port}/"

    def ask(self, path, method="GET", headers=None):
        """The status code and the body."""
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=20)) as connection:
            connection.request(method, path, headers=headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def status(self):
        return json.loads(self.ask("/api/status")[1])

    def families(self):
        return list(text_string_to_metric_families(self.ask("/metrics")[1]))

    def metric(self, name, **labels):
        """The value of the one sample that has these labels."""
        samples = [sample for family in self.families() for sample in family.samples]
        values = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
        assert len(values) == 1, f"{name} {labels}: {values}"
        return values[0]


def open_browser():
    """Headless Chromium, for a `with`."""
    from selenium import webdriver  # slow to import

    driver = shutil.which("chromedriver")
    require(driver, "Chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    for flag in ["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", *quiet]:
        options.add_argument(flag)
    options.add_argument(f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)


def use_scheme(browser, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

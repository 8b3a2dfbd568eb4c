"""The system's Chromium, and windows of it that notice what goes wrong in a page."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import needs

PATIENCE_MS = 20_000
DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

# A colour in mid-transition would be measured for its contrast.
_DEFAULTS = DESKTOP | {"reduced_motion": "reduce"}
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) =>
  console.error(`CSP: ${violatedDirective} blocked ${blockedURI}`));
"""


@contextmanager
def launch():
    name = next(filter(shutil.which, _NAMES), _NAMES[0])
    program = needs.program(name, "install Chromium or Google Chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


class Window:
    """Tabs that share cookies. `errors` holds their console errors, CSP violations included."""

    def __init__(self, browser, url, **options):
        self.context = browser.new_context(base_url=url, **_DEFAULTS | options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.add_init_script(_REPORT_VIOLATIONS)
        self.context.on("console", self._note)
        self.context.on("weberror", lambda event: self.errors.append(str(event.error)))
        self.errors = []
        self._allowed = []

    def tab(self, path=None):
        page = self.context.new_page()
        if path:
            page.goto(path)
        return page

    def allow(self, pattern):
        self._allowed.append(pattern)

    def allow_status(self, status):
        """Chromium logs every refused request as an error."""
        self.allow(f"responded with a status of {status}")

    def clear(self):
        """Close the tabs, and return the errors that were not allowed."""
        for page in self.context.pages:
            page.close()
        errors, allowed = self.errors, self._allowed
        self.errors, self._allowed = [], []
        return [error for error in errors if not any(re.search(p, error) for p in allowed)]

    def _note(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} ({message.location['url']})")

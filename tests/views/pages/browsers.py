"""Chromium through Playwright and Firefox through Selenium, behind the few things that a reader does to a page."""

import contextlib
import os
import shutil
import time

import pytest

WIDTH, HEIGHT = 1200, 800
PATIENCE = 120  # seconds
# WebGL runs on an emulated GPU. The rest of a page is drawn far quicker without it.
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    "--disable-gpu-rasterization",
]
# A plot is drawn only once it is in sight, and is busy until then.
SETTLED = """(async () => {
  await Promise.all([plots.ready, window.pointsReady]);
  const busy = (figure, { top, bottom } = figure.getBoundingClientRect()) => figure.ariaBusy === "true" && bottom > 0 && top < innerHeight;
  do await new Promise((done) => setTimeout(done, 120));
  while (plots.all.some((plot) => busy(plot.figure)));
})()"""  # noqa: E501
IN_SIGHT = f"""async (selector) => {{
  for (const target of [selector.split(" ")[0], selector]) {{
    document.querySelector(target).scrollIntoView({{ block: "nearest" }});
    await {SETTLED};
  }}
}}"""
# What a browser prints: the page as it is when `beforeprint` returns.
ON_PAPER = """() => {
  dispatchEvent(new Event("beforeprint"));
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const isCut = (one) => one.scrollWidth > one.clientWidth + 1 || one.scrollHeight > one.clientHeight + 1;
  const printed = {
    blank: shown(".plot").filter((plot) => !plot.querySelector(".js-line, .point, .hm")).map((plot) => plot.parentElement.id),
    cut: shown(".table, pre, .plot, .legend, #timeline").filter(isCut).map((one) => one.innerText),
    headers: shown("th").map((header) => header.textContent),
  };
  dispatchEvent(new Event("afterprint"));
  return printed;
}"""  # noqa: E501
WHERE = """(selector, across, down) => {
  const box = document.querySelector(selector).getBoundingClientRect();
  return [box.left + across * box.width, box.top + down * box.height];
}"""


def program(*names):
    """Where it is. .ci/run sets COOP_NEEDS_BROWSERS to the browsers that it installed, so that none is skipped."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    needed = names[0] in os.environ.get("COOP_NEEDS_BROWSERS", "").split()
    return (pytest.fail if needed else pytest.skip)(f"no {names[0]} on PATH, so pages cannot be tried in it")


@contextlib.contextmanager
def chromium():
    path, api = program("chromium", "chromium-browser", "google-chrome"), pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser


@contextlib.contextmanager
def opened(browser, path, **options):
    """The page in Chromium, offline. It must make no request and report no error."""
    faults, own = [], ("data:", "blob:", path.parent.as_uri())
    with browser.new_context(offline=True, **{"viewport": {"width": WIDTH, "height": HEIGHT}} | options) as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(path.as_uri())
        page.frames[-1].evaluate(SETTLED)
        yield page
    assert faults == [], faults


class Reader:
    """Places are shares of an element's width and height."""

    def settle(self):
        self.js(f"() => {SETTLED}")

    def text(self, selector):
        return self.js("(selector) => document.querySelector(selector).innerText", selector)

    def place(self, selector, across=0.5, down=0.5):
        self.js(IN_SIGHT, selector)
        return [round(value) for value in self.js(WHERE, selector, across, down)]

    def point(self, selector, across=0.5, down=0.5):
        x, y = self.place(selector, across, down)
        self.mouse([(x - 2, y), (x, y)])

    def click(self, selector, across=0.5, down=0.5):
        self.point(selector, across, down)
        self.mouse(["down", "up"])

    def drag(self, selector, start, end):
        (x0, y), (x1, _) = self.place(selector, start), self.place(selector, end)
        self.mouse([(x0, y), "down", ((x0 + x1) // 2, y), (x1, y), "up"])

    def choose(self, selector, text):
        change = "(s, text) => { const e = document.querySelector(s); e.value = text; e.dispatchEvent(new Event(e.options ? 'change' : 'input')); }"  # noqa: E501
        self.js(change, selector, text)
        self.settle()


class ChromiumReader(Reader):
    def __init__(self, browser):
        self.browser = browser

    @contextlib.contextmanager
    def open(self, path):
        with opened(self.browser, path) as self.page:
            yield self

    def js(self, function, *arguments):
        return self.page.evaluate(f"(all) => ({function})(...all)", list(arguments))

    def mouse(self, steps):
        for step in steps:
            getattr(self.page.mouse, step)() if isinstance(step, str) else self.page.mouse.move(*step)
        self.settle()

    def download(self, selector, name):
        with self.page.expect_download() as coming:
            self.click(selector)
        assert coming.value.suggested_filename == name
        return coming.value.path().read_bytes()


class FirefoxReader(Reader):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    @contextlib.contextmanager
    def open(self, path):
        self.driver.get(path.as_uri())
        self.js("() => { window.faults = []; addEventListener('error', (event) => faults.push(event.message)); }")
        self.settle()
        yield self
        assert self.js("() => faults") == []

    def js(self, function, *arguments):
        return self.driver.execute_script("return window.eval(arguments[0])(...arguments[1])", function, arguments)

    def mouse(self, steps):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self.driver, duration=0)
        for step in steps:
            pointer = actions.pointer_action
            getattr(pointer, f"pointer_{step}")() if isinstance(step, str) else pointer.move_to_location(*step)
        actions.perform()
        self.settle()

    def download(self, selector, name):
        self.click(selector)
        path, deadline = self.downloads / name, time.monotonic() + PATIENCE
        while not (path.exists() and path.stat().st_size) or any(self.downloads.glob("*.part")):
            assert time.monotonic() < deadline, f"{name} was not downloaded"
            time.sleep(0.1)
        content = path.read_bytes()
        path.unlink()
        return content


@contextlib.contextmanager
def firefox(downloads):
    binary, gecko = program("firefox", "firefox-esr"), program("geckodriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or binary  # Debian's `firefox` is only a script
    options.add_argument("--headless")
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(gecko)) as driver:
        driver.set_window_size(WIDTH, HEIGHT + 100)
        driver.set_script_timeout(PATIENCE)
        yield FirefoxReader(driver, downloads)

"""Real Chromium, and what a person does in it."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

SIZES = {"desktop": {"width": 1100, "height": 700}, "phone": {"width": 360, "height": 700}}


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program)) as browser,
    ):
        yield browser


@contextmanager
def tab(browser, size, **options):
    """A page that must end with no script's error, no dialog and no breach of the content policy."""
    with closing(browser.new_context(viewport=SIZES[size], **options)) as context:
        page, complaints = context.new_page(), []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        yield page
    assert complaints == []


def tab_to(target, key="Tab"):
    """Reaches a control by keyboard alone."""
    for _ in range(300):
        if target.evaluate("element => element === document.activeElement"):
            assert is_in_sight(target), f"{target} has the focus, but is hidden"
            return target.page.keyboard
        target.page.keyboard.press(key)
    raise AssertionError(f"{key} never reaches {target}")


def is_in_sight(target):
    """Its middle is in the window, and nothing lies over it."""
    target.page.wait_for_selector("body:not(.just-clicked)")  # until then no button is found at any point
    return target.evaluate(
        """async element => {
          await Promise.allSettled(document.getAnimations().map((one) => one.finished));
          const box = element.getClientRects()[0];
          return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def double_click(target, pause_ms=250):
    """Twice on the same spot, whatever has come to lie there by then."""
    target.hover()  # which waits until it can be clicked
    page, box = target.page, target.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause_ms)
    page.wait_for_load_state()


def fits(page):
    """Nothing has to be scrolled sideways."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

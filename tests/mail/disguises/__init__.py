"""Tables of pages.

`test_html.py` holds the reader to them, and `test_html_browser.py` holds them to Chromium.
"""

DOCTYPE = "<!doctype html>"


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def styled(styles, word):
    """Each of the styles in an attribute, and in a sheet."""
    inline = [f'<div style="{style}">{word}</div>' for style in styles]
    return inline + [f"<style>.a{{{style}}}</style><div class=a>{word}</div>" for style in styles]

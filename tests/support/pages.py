"""Reading a report without a browser."""

import base64
import html
import re


def text_of(markup):
    visible = re.sub(r"<style>.*?</style>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", visible)).split())


def part(page, name):
    """The section with this id."""
    return re.search(rf'<section[^>]* id="{name}"[^>]*>.*?</section>', page, re.DOTALL)[0]


def download(section):
    return base64.b64decode(re.search(r'href="data:text/csv;base64,([^"]*)"', section)[1]).decode()


def undated(page):
    return re.sub(r"as of \d+ \w+ \d+.*? UTC", "", page)


def offered(markup):
    """The commands on a page, each once."""
    return list(dict.fromkeys(map(html.unescape, re.findall(r"<code>(equichain .*?)</code>", markup))))


def rows(markup, kind):
    """The cells of each body row of the first table of, or in an element of, this class."""
    table = re.search(rf'class="[^"]*\b{kind}".*?</thead>(.*?)</table>', markup, re.DOTALL)[1]
    cells = (re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.DOTALL) for row in table.split("<tr")[1:])
    return [list(map(text_of, row)) for row in cells]

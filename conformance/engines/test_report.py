"""The rehearsal's report, as headless Chromium builds it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import deltalake
import pyarrow as pa
import pytest

COLUMN, VALUE = "<img/src='x'>", "<script>alert(1)</script><marquee>&amp;"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


class Page(HTMLParser):
    """A document's elements in order, and the text that follows each one's start."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.append(dict(attrs))
        self.texts.append("")

    def handle_data(self, data):
        if self.texts:
            self.texts[-1] += data.strip()


@pytest.fixture(scope="module")
def page(xlate, tmp_path_factory):
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    home = tmp_path_factory.mktemp("report")
    rows = pa.table({"id": [1, 2, 3], COLUMN: ["a", "b", "c"], "p": [VALUE, VALUE, "plain"]})
    deltalake.write_deltalake(home / "tbl", rows, partition_by=["p"])
    code, _ = xlate("rehearse", home / "tbl", "--to", "iceberg,hudi", "--target-dir", home / "trial", "--report", home / "report.html")
    assert code == 3, "one target is ready, and one blocked"

    command = [chromium, "--headless", *QUIET.split(), f"--user-data-dir={home / 'profile'}"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # it does not start as root otherwise
    command += ["--dump-dom", (home / "report.html").as_uri()]
    return Page(subprocess.run(command, check=True, capture_output=True, text=True, timeout=300).stdout)


def test_verdicts_come_first(page):
    start, details = page.attributes.index({"id": "verdicts"}), page.tags.index("section")
    assert start < details < page.tags.index("figure")
    badges = [i for i in range(start, details) if "badge" in page.attributes[i].get("class", "")]
    verdicts = [(page.texts[i - 2], page.texts[i].split()[0]) for i in badges]
    assert verdicts == [("Delta to Iceberg", "Ready"), ("Delta to Hudi", "Blocked")]


def test_names_from_the_table_stay_text(page):
    assert not {"img", "script", "marquee"} & set(page.tags)
    assert COLUMN in page.texts
    assert any(VALUE in text for text in page.texts)


def test_the_page_is_self_contained(page):
    links = {value for attributes in page.attributes for key, value in attributes.items() if key in ("href", "src")}
    assert links == {"#table-0"}

"""The manual's links, its marked tables, and the source's references to it all lead somewhere."""

import re

import pytest
from matrix import ROOT

from tools.benchmarks.__main__ import MARKED, find_sections

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = ("generator", "verify", "templates", "schedules", "c", "firmware", "tools", "examples")
TEXT_SUFFIXES = {".py", ".j2", ".c", ".h", ".S", ".toml"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_pages_that_the_source_names_exist():
    files = (f for folder in SOURCES for f in (ROOT / folder).rglob("*"))
    missing = [
        (file.name, page)
        for file in files
        if file.suffix in TEXT_SUFFIXES
        for page in re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8"))
        if not resolves(ROOT / "README.md", page)
    ]
    assert missing == []


def test_each_measured_table_has_one_place():
    marked = [match[2] for page in PAGES for match in MARKED.finditer(prose(page))]
    assert sorted(marked) == sorted(find_sections())

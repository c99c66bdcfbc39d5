"""Every Python example in the manual runs, and every link in it leads somewhere."""

import re
from pathlib import Path

import pytest

from benchmarks.page import HEADLINES, PAGE, SECTION, headlines

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.name


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if "```python\n" in page.read_text()], ids=name)
def test_examples_run(page, tmp_path, monkeypatch, cli):
    """A page's examples run in order, in one namespace, after the demos whose files they read."""
    monkeypatch.chdir(tmp_path)
    source = "\n".join(EXAMPLE.findall(page.read_text()))
    for demo in sorted(set(re.findall(r"\"out/(\w+)/", source))):
        assert cli("demo", demo).status == 0
    exec(compile(source, str(page), "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_source_names_only_pages_that_exist():
    sources = "\n".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    assert [path for path in re.findall(r"docs/[\w-]+\.md", sources) if not (ROOT / path).exists()] == []


def test_every_headline_figure_has_its_row():
    rows = headlines(dict(SECTION.findall(PAGE.read_text())))
    assert len(rows) == len(HEADLINES)
    assert all(re.match(r"\d", row["wayfix"]) for row in rows)

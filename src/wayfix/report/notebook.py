"""A localized log, drawn in a notebook."""

from html import escape
from os import PathLike
from pathlib import Path

from wayfix.errors import InputError
from wayfix.evaluation.localized import LocalizedLog
from wayfix.report.localization import localization_sections
from wayfix.report.page import render_page
from wayfix.report.verdict import outcome_of


class Drawing:
    """A page that a notebook shows as a cell's value."""

    def __init__(self, html: str, height: int) -> None:
        self.html, self._height = html, height

    def _repr_html_(self) -> str:
        """In a frame of its own, so that two of them, or the notebook's styles, do not mix."""
        style = f"width: 100%; height: {self._height}px; border: 0"
        return f'<iframe srcdoc="{escape(self.html)}" style="{style}"></iframe>'

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as an HTML file that opens offline."""
        Path(path).write_text(self.html, encoding="utf-8")


def draw(result: LocalizedLog, height: int = 700) -> Drawing:
    """The report of what `wayfix.localize` gave, `height` pixels high."""
    if not isinstance(result, LocalizedLog):
        raise InputError(f"draw takes what wayfix.localize gives, not a {type(result).__name__}")
    page = render_page("Localization", outcome_of(result), localization_sections(result), result.notes)
    return Drawing(page, int(height))

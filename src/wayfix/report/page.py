"""The offline HTML page that every job's report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import plotly.io
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from wayfix.report.outcome import Outcome

TEMPLATES = Environment(loader=PackageLoader("wayfix.report"), autoescape=True)
STATUS_COLOURS = {"tracking": "#0f9d78", "ambiguous": "#f59e0b", "lost": "#dc2626"}
MAX_POINTS = 4000
"""Points in one curve: more than a screen has columns, and few enough to keep a page small."""
MAX_ROWS = 500
"""Rows that a table shows."""
TOOLBAR = 42
"""Pixels that are kept free above every figure, for Plotly's buttons and the label of the moment."""


@dataclass(frozen=True)
class Section:
    """A heading, then any of: a paragraph, a Plotly figure, a table, a video and rendered HTML."""

    heading: str
    text: str = ""
    figure: Any = None
    table: Sequence[Mapping[str, object]] = ()
    video: str = ""
    """The name of a file beside the page."""
    html: Markup | None = None
    pinned: bool = False
    """Whether a wide window keeps it in view beside the others, as for the map that they steer."""


def thinned(count: int, most: int = MAX_POINTS) -> slice:
    """Evenly spaced rows out of `count`, at most `most` of them."""
    return slice(None, None, max(1, -(-count // most)))


def write_page(
    folder: Path, title: str, outcome: Outcome, sections: Sequence[Section], notes: Sequence[str] = ()
) -> None:
    """Write the page as `report.html`."""
    (folder / "report.html").write_text(render_page(title, outcome, sections, notes), encoding="utf-8")


def render_page(title: str, outcome: Outcome, sections: Sequence[Section], notes: Sequence[str] = ()) -> str:
    """The outcome, the notes and then the sections.

    All text is escaped, but Plotly reads tags: escape users' text in a figure.
    """
    timeline = outcome.timeline
    began = timeline.clock.began if timeline else None
    return TEMPLATES.get_template("page.html").render(
        **outcome._asdict(),
        title=title,
        sections=sections,
        notes=notes,
        events=list(zip(timeline.events, timeline.rows())) if timeline else [],
        start=timeline and timeline.clock.start,
        since_midnight=_since_midnight(began) if began else "",
        plotly=Markup(get_plotlyjs()),
        draw=_draw,
        most=MAX_ROWS,
    )


def _since_midnight(moment: datetime) -> float:
    return (moment - moment.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()


def _draw(figure: Any) -> Markup:
    layout = figure.get("layout", {})
    margin = layout.get("margin", {})
    lacking = max(TOOLBAR - margin.get("t", 0), 0)
    layout = layout | {
        "margin": margin | {"t": margin.get("t", 0) + lacking},
        "height": layout.get("height", 450) + lacking,
    }
    # Unless told not to, plotly.js 4 offers a button that uploads the figure's data to its makers.
    config = {"displaylogo": False, "responsive": True, "showSendToCloud": False}
    html = plotly.io.to_html(
        figure | {"layout": layout}, config, include_plotlyjs=False, full_html=False, validate=False
    )
    return Markup(html)

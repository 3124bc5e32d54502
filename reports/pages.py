"""Self-contained HTML: Jinja escapes all text, and charts are drawn to inline SVG, so a page runs no script."""

from functools import cache
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from .figures import number

REAL, SYNTHETIC, FLOOR = "#44546a", "#d9822b", "#b8bec7"
STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#eceef1", "domainColor": FLOOR, "tickColor": FLOOR, "titleFontWeight": "normal"},
    "legend": {"orient": "top", "title": None},
}


def render(template: str, **content: Any) -> str:
    """A template from `templates/`. Most extend `page.html`."""
    return _environment().get_template(template).render(**content)


def svg(chart: alt.TopLevelMixin) -> Markup:
    """Users' text must enter a chart as data, never as a field name or an expression."""
    described = chart.to_dict(validate=False) | {"config": STYLE}
    return Markup(vl_convert.vegalite_to_svg(described, allowed_base_urls=[]))


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=number, thousands="{:,}".format)
    return environment

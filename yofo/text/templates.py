"""The templates of the pages, set up so that users' text stays text."""

from pathlib import Path

import jinja2
from markupsafe import escape

from yofo.runtime.explanation import LEVELS, vote_style
from yofo.runtime.text.printable import isolated, without_controls

_FOLDERS = "report", "themes"


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parents[1] / name for name in _FOLDERS]),
        autoescape=True,
        # Any plain string may be a user's. Markup is a subclass, and is left as it is.
        finalize=lambda value: isolated(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["plain"] = lambda text: escape(without_controls(text))  # it is not isolated
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["vote_styles"] = {n: vote_style(n) for n in range(-LEVELS, LEVELS + 1) if n}
    return environment

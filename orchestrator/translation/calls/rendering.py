"""The templates beside this file."""

import re
from pathlib import Path

import jinja2

from templates.family import PARTIALS

FOLDER = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([FOLDER, PARTIALS]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["quoted"] = lambda text: '"' + re.sub(r'([\\"$;])', r"\\\1", text) + '"'


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)

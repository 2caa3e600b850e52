"""The HTML templates, which escape all that they are given."""

import jinja2

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ess.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

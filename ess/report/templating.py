"""The HTML templates, which escape all that they are given."""

import re

import jinja2

# Controls, halves of surrogate pairs, and the marks that make text read in another order than it is stored.
_MISLEADING = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"
)


def _written_out(value: object) -> object:
    text = value if isinstance(value, str) else str(value)
    if not _MISLEADING.search(text):
        return value
    # Of the same type, so that markup stays markup.
    return type(text)(_MISLEADING.sub(lambda found: ascii(found[0])[1:-1], text))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ess.report"),
    autoescape=True,
    finalize=_written_out,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

"""What a message can hold besides words: placeholders, and in a template's message, tags."""

import re

WORDING = "wording"
"""The context (msgctxt) of presets' texts. It keeps a user's category "Work" from being taken for the site's link."""

PLACEHOLDER = re.compile(r"%\(\w+\)s|\{\w+\}")  # the server fills in %(name)s, and a script {name}
TAG = re.compile(r"(</?[a-z][^<>]*>)")
_PERCENT = re.compile(r"(%\(\w+\)s)|%%?")


def as_format(text: str) -> str:
    """Return a string for the % operator, in which a percent sign that starts no placeholder stands for itself."""
    return _PERCENT.sub(lambda match: match[1] or "%%", text)

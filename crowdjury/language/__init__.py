"""The workers' language: gettext catalogues for the task pages, the worker site and messages to workers.

Templates mark text with `_()` and `{% trans %}`. Python marks it with a catalogue's `gettext` and `ngettext`, or with
the two functions here where the language is not known yet.
"""


def translatable(message: str) -> str:
    """Mark a message that is passed to `Catalogue.gettext` later, and return it unchanged."""
    return message


def default_wording(text: str) -> str:
    """Mark a preset's text, or a setting's default, that workers read, and return it unchanged.

    `Catalogue.wording`, which templates have as the filter `translated`, translates it where it is shown.
    """
    return text

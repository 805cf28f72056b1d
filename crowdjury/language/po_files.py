"""Reading, checking and writing .po files. They are compiled in memory, so an install needs no build step."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from gettext import GNUTranslations, c2py
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po, write_po

from crowdjury.errors import InputError
from crowdjury.language.syntax import PLACEHOLDER, TAG

MAX_CHARACTERS = 1_000_000
_COUNT = "%(num)s"
_COUNTS_TRIED = range(200)
_MOST_FAULTS = 5
_LINE = re.compile(r'|#.*|(msg(ctxt|id|id_plural|str|str\[\d\]) +)?".*"')


def read_shipped(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file)


def read_checked(text: str, language: str, name: str) -> Catalog:
    """Read a user's file, and refuse one that would break a page or drop a number from it."""
    file = _parse(text, language, name)
    stated = (file.locale_identifier or language).replace("_", "-")
    if stated.lower().partition("-")[0] != language.partition("-")[0]:
        raise InputError(f"{name} is a translation into {stated!r}, but the language is {language!r}. Change one.")
    counts = _counts_by_form(file, name)
    faults = [
        f"{name}, line {message.lineno}: the translation of {sources(message)[0][:60]!r} {fault}."
        for message in translated(file)
        for fault in _faults(message, counts)
    ]
    if faults:
        raise InputError("\n".join(list(dict.fromkeys(faults))[:_MOST_FAULTS]))
    return file


def new_file(language: str | None) -> Catalog:
    """Return a file with no entries, whose header has the language's plural forms where Babel knows them."""
    comment = "# What crowdjury's workers read. Keep each %(placeholder)s, {placeholder} and <tag> as it is."
    locale = language.replace("-", "_") if language else None
    return Catalog(locale, project="crowdjury", header_comment=comment, fuzzy=False)


def add_missing(file: Catalog, template: Catalog) -> None:
    """Give `file` an empty entry for each text that it lacks, and to every entry the places where it is used."""
    for entry in template:
        if entry.id:
            file.add(entry.id, locations=entry.locations, context=entry.context)


def written(file: Catalog, *, locations: bool = True) -> str:
    file.charset = "utf-8"
    binary = io.BytesIO()
    write_po(binary, file, width=120, no_location=not locations, include_lineno=False)
    text = binary.getvalue().decode()
    if file.locale is None and file.locale_identifier:  # Babel drops the plural rule of a language that it lacks
        text = text.replace('"MIME-Version', f'"Plural-Forms: {file.plural_forms}\\n"\n"MIME-Version', 1)
    return text


def compiled(files: Sequence[Catalog]) -> GNUTranslations:
    """Return the translations of several files, of which the first to have a message wins."""
    binary = io.BytesIO()
    write_mo(binary, _in_use(files[0]), use_fuzzy=True)
    translations = GNUTranslations(io.BytesIO(binary.getvalue()))
    if files[1:]:
        translations.add_fallback(compiled(files[1:]))
    return translations


def translated(file: Catalog) -> list[Message]:
    """Return the entries that count: those with a translation that is not marked fuzzy."""
    return [message for message in file if message.id and any(forms(message)) and not message.fuzzy]


def lacking(file: Catalog, template: Catalog) -> list[str]:
    """Return the English of each entry of `template` that `file` does not translate."""
    done = {(message.context, sources(message)) for message in translated(file)}
    return [sources(entry)[0] for entry in template if entry.id and (entry.context, sources(entry)) not in done]


def translated_texts(file: Catalog) -> list[str]:
    return [form for message in translated(file) for form in forms(message)]


def sources(message: Message) -> tuple[str, ...]:
    """Return an entry's English text, and its plural if it has one."""
    return (message.id,) if isinstance(message.id, str) else tuple(message.id)


def forms(message: Message) -> tuple[str, ...]:
    """Return an entry's translation, or one for each plural form."""
    return (message.string,) if isinstance(message.string, str) else tuple(message.string or ())


def _parse(text: str, language: str, name: str) -> Catalog:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} is too long: a catalogue may hold {MAX_CHARACTERS:,} characters.")
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines, 1):
        if not _LINE.fullmatch(line.strip()):  # Babel would take a text's last letter for its missing quote
            raise InputError(f"{name} is not a valid .po file: line {number} is {line.strip()[:60]!r}.")
    try:
        return read_po(lines, locale=language.replace("-", "_"), abort_invalid=True)
    except (PoFileError, ValueError, IndexError) as error:
        raise InputError(f"{name} is not a valid .po file: {error}") from None


def _in_use(file: Catalog) -> Catalog:
    """Return the translated entries. Babel would compile an empty one to English, and hide the next file's text."""
    kept = Catalog(charset="utf-8")
    kept.mime_headers = [("Language", "en"), ("Plural-Forms", file.plural_forms)]
    for message in translated(file):
        kept[message.id] = message
    return kept


def _counts_by_form(file: Catalog, name: str) -> dict[int, list[int]]:
    """Return the numbers that each plural form is used for."""
    counts = defaultdict(list)
    try:
        form_of = c2py(file.plural_expr)
        for count in _COUNTS_TRIED:
            counts[form_of(count)].append(count)
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(f"{name}: the rule in its Plural-Forms header cannot be used: {error}") from None
    if not all(0 <= form < file.num_plurals for form in counts):
        raise InputError(f"{name}: the rule in its Plural-Forms header needs more than nplurals={file.num_plurals}.")
    return counts


def _faults(message: Message, counts: dict[int, list[int]]) -> Iterator[str]:
    source, translations = sources(message)[-1], forms(message)
    offered = set(PLACEHOLDER.findall(source)) & {*PLACEHOLDER.findall(sources(message)[0]), _COUNT}
    if message.pluralizable:
        for form in counts:
            if form >= len(translations) or not translations[form]:
                yield f"lacks msgstr[{form}], the plural form for {', '.join(map(str, counts[form][:3]))}"
    for form, translation in enumerate(translations):
        if not translation:  # such as the form that French has for whole millions
            continue
        used, needed = set(PLACEHOLDER.findall(translation)), set(offered)
        if message.pluralizable and len(set(counts.get(form, ())) - {0}) < 2:  # "one task" needs no digit
            needed.discard(_COUNT)
        if unknown := used - offered:
            yield f"has {min(unknown)}, which the English has not. Keep each placeholder's name"
        elif missing := needed - used:
            yield f"lacks {min(missing)}. Keep each placeholder as it is"
        if not _keeps_tags(source, translation):
            yield f"must keep the tags {' '.join(TAG.findall(source))}, each pair in that order"


def _keeps_tags(source: str, translation: str) -> bool:
    """Whether a translation has the tags of its source, properly nested. Any other tag is shown as text."""
    wanted = TAG.findall(source)
    kept = [tag for tag in TAG.findall(translation) if tag in wanted]
    if Counter(kept) != Counter(wanted):
        return False
    opened: list[str] = []
    for tag in kept:
        element = tag.strip("</>").split()[0]
        if not tag.startswith("</"):
            if f"</{element}>" in wanted:
                opened.append(element)
        elif not opened or opened.pop() != element:
            return False
    return True

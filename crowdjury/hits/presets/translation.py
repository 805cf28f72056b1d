"""The forms and wording of the presets `esa` (Kocmi et al. 2024) and `mqm` (Freitag et al. 2021)."""

from crowdjury.hits.error_spans import MQM_WEIGHTS
from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.questions.spans import KEY_HELP, SEVERITIES, MissingText, Names, Weights
from crowdjury.language import default_wording

_TITLE = default_wording("Mark errors in translations")
_PROMPT = default_wording("Mark the errors in this translation.")
# As at WMT, one person judges each translation of a document, and precision comes from the number of segments.
_DESIGN = {"inputs": {"per_system": 1}, "collect": {"votes": 1}}
_PAGE = {"title": _TITLE, "question": "", "holds": "document", "minutes": 20}

ESA_DEFAULTS = _DESIGN | {
    "page": _PAGE
    | {
        "instructions": default_wording(
            "You will see a document and its translation, segment by segment. In each segment, mark every error: "
            "drag over the wrong words, or tap the first and then the last. The marks need not be exact.\n\n"
            "An error is minor if the meaning is kept, and major if the meaning is changed or hard to understand. "
            "If something is left out, mark “missing text” at the end. If nothing is wrong, choose “No errors”.\n\n"
            "Then score the segment from 0 to 100."
        )
    }
}
_ESA_SCORE = {
    "kind": "rating",
    "name": "score",
    "prompt": default_wording("How good is the translation?"),
    "low": 0,
    "high": 100,
    "points": {
        0: default_wording("No meaning is kept"),
        33: default_wording("Some meaning is kept"),
        66: default_wording("Most meaning is kept, with few slips"),
        100: default_wording("Perfect meaning and grammar"),
    },
}


class EsaTask(TomlTable):
    """Error span annotation: errors are marked, and then each segment gets a score from 0 to 100."""

    severities: Names = key(SEVERITIES, KEY_HELP["severities"])
    weights: Weights = key({}, "To rank the systems by their spans too, give penalties, as { minor = 1, major = 5 }.")

    def questions(self) -> list[dict[str, object]]:
        errors = {"kind": "spans", "name": "errors", "prompt": _PROMPT, "decides": False, **self.model_dump()}
        return [errors, _ESA_SCORE]


# By group. The names are those of WMT's MQM files, so that tables from both can stand side by side.
_MQM_CATEGORIES = {
    default_wording("Accuracy"): {
        default_wording("Mistranslation"): default_wording("It does not say what the source says."),
        default_wording("Addition"): default_wording("It says something that the source does not."),
        default_wording("Omission"): default_wording("This part of the source is left out."),
        default_wording("Untranslated text"): default_wording("It is left in the source language."),
    },
    default_wording("Fluency"): {
        default_wording("Grammar"): "",
        default_wording("Spelling"): "",
        default_wording("Punctuation"): "",
        default_wording("Register"): default_wording("It is too formal or too informal."),
        default_wording("Inconsistency"): default_wording("It does not fit the rest of the document."),
        default_wording("Character encoding"): "",
    },
    default_wording("Terminology"): {
        default_wording("Inappropriate for context"): default_wording("It is not the usual term in this field."),
        default_wording("Inconsistent use of terminology"): "",
    },
    default_wording("Style"): {default_wording("Awkward"): default_wording("It is correct, but unnatural.")},
    default_wording("Locale convention"): {
        default_wording("Address format"): "",
        default_wording("Currency format"): "",
        default_wording("Date format"): "",
        default_wording("Name format"): "",
        default_wording("Telephone format"): "",
        default_wording("Time format"): "",
    },
    "": {
        default_wording("Other"): "",
        default_wording("Source error"): default_wording("The source itself is wrong."),
        default_wording("Non-translation"): default_wording("The segment is too garbled to mark single errors."),
    },
}

MQM_DEFAULTS = _DESIGN | {
    "page": _PAGE
    | {
        "instructions": default_wording(
            "You will see a document and its translation, segment by segment. In each segment, mark up to five "
            "errors, the most severe first: drag over the wrong words, or tap the first and then the last. Mark as "
            "few words as you can, and choose a category and a severity.\n\n"
            "An error is minor if the meaning is kept, and major if the meaning is changed or hard to understand. "
            "If something is left out, mark it in the source. If a segment is too garbled to mark single errors, "
            "mark all of it once, as “Non-translation”. If nothing is wrong, choose “No errors”."
        )
    }
}


class MqmTask(TomlTable):
    """Multidimensional quality metrics: each error gets a category and a severity, which give its penalty."""

    severities: Names = key(SEVERITIES, KEY_HELP["severities"])
    categories: Names = key(
        {
            f"{group}/{name}".removeprefix("/"): meaning
            for group, categories in _MQM_CATEGORIES.items()
            for name, meaning in categories.items()
        },
        KEY_HELP["categories"],
    )
    weights: Weights = key(MQM_WEIGHTS | {"Source error": 0.0}, KEY_HELP["weights"])
    missing: MissingText = key("input", KEY_HELP["missing"])
    input_categories: list[str] = key(["Accuracy/Omission", "Source error"], KEY_HELP["input_categories"])
    max_spans: int = key(5, KEY_HELP["max_spans"])

    def questions(self) -> list[dict[str, object]]:
        return [{"kind": "spans", "prompt": _PROMPT, **self.model_dump()}]

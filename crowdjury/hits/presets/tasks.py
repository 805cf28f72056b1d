"""The table of presets, and the defaults of a lab study and of a form of the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crowdjury.hits.presets.translation import ESA_DEFAULTS, MQM_DEFAULTS
from crowdjury.language import default_wording


@dataclass(frozen=True)
class Preset:
    """`questions` are written as in `[[questions]]`, unless the study file's table named `table` describes them.

    `defaults` are study settings, for where the study file is silent. With `writing`, people first write a text for
    each item, and those texts are then judged as one more system.
    """

    defaults: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    questions: tuple[Mapping[str, object], ...] = ()
    table: str | None = None
    writing: bool = False


_ACCEPTABLE = ({"kind": "yes_no", "yes": default_wording("Acceptable"), "no": default_wording("Not acceptable")},)
_ACCEPT_PAGE = {
    "title": default_wording("Judge responses"),
    "instructions": default_wording(
        "You will see an input and responses to it. Judge each response on its own: it is acceptable if "
        "it is correct and makes sense for the input. Any number of them may be acceptable."
    ),
    "question": default_wording("Is the response acceptable?"),
}

_QUALITY = [
    default_wording("Bad"),
    default_wording("Poor"),
    default_wording("Fair"),
    default_wording("Good"),
    default_wording("Excellent"),
]

PRESETS = {
    "accept": Preset({"page": _ACCEPT_PAGE}, _ACCEPTABLE),
    "write": Preset({"page": _ACCEPT_PAGE}, _ACCEPTABLE, writing=True),
    "likert": Preset(
        {
            "inputs": {"per_system": 1},
            "page": {
                "title": default_wording("Rate responses"),
                "instructions": default_wording(
                    "You will see an input and responses to it. Rate each response on its own. "
                    "Use the whole scale: its ends are for the worst and the best that you can imagine."
                ),
                "question": default_wording("How good is the response?"),
            },
        },
        table="likert",
    ),
    "pairwise": Preset(
        {
            "inputs": {"per_system": 1},
            "page": {
                "title": default_wording("Compare responses"),
                "instructions": default_wording(
                    "You will see an input and pairs of responses to it. In each pair, choose the "
                    "response that is more correct and clear. Their order means nothing."
                ),
                "question": default_wording("Which response is better?"),
            },
        },
        table="pairwise",
    ),
    "category": Preset(
        {
            "inputs": {"per_system": 1},
            "page": {
                "title": default_wording("Classify responses"),
                "instructions": default_wording(
                    "You will see an input and responses to it. Read each response on its own, and choose the one "
                    "category that describes it best."
                ),
                "question": default_wording("Which category describes the response?"),
            },
        },
        table="category",
    ),
    "rank": Preset(
        {
            "inputs": {"per_system": 1},
            "page": {
                "title": default_wording("Rank responses"),
                "instructions": default_wording(
                    "You will see an input and several responses to it. Read them all, and then rank them by how "
                    "correct and clear they are, with 1 for the best. Their order on the page means nothing."
                ),
                "question": default_wording("Rank the responses from best to worst."),
            },
        },
        table="rank",
    ),
    "best-worst": Preset(
        {
            "inputs": {"per_system": 1},
            "page": {
                "title": default_wording("Choose the best and the worst response"),
                "instructions": default_wording(
                    "You will see an input and several responses to it. Read them all, and then mark the one that is "
                    "most correct and clear, and the one that is least so. Their order on the page means nothing."
                ),
                "question": default_wording("Which response is the best, and which is the worst?"),
            },
        },
        table="best_worst",
    ),
    "esa": Preset(ESA_DEFAULTS, table="esa"),
    "mqm": Preset(MQM_DEFAULTS, table="mqm"),
    # Absolute category rating (ITU-T P.800, annex B).
    "mos": Preset(
        {
            "inputs": {"per_system": 1},
            "collect": {"votes": 5},
            "page": {
                "title": default_wording("Rate the quality of clips"),
                "instructions": default_wording(
                    "Please wear headphones in a quiet place. Set a comfortable volume, and then leave it as it is. "
                    "Play each clip to its end, and rate it on its own. You may play it again."
                ),
                "question": default_wording("How good is the quality of this clip?"),
            },
        },
        ({"kind": "rating", "name": "quality", "low": 1, "high": 5, "points": dict(enumerate(_QUALITY, 1))},),
    ),
    # ITU-R BS.1534-3. A rating's time allows for switching between clips after each has been played once.
    "mushra": Preset(
        {
            "inputs": {"per_system": 1, "hidden_reference": "reference", "anchors": [3500]},
            "collect": {"votes": 10},
            "page": {
                "title": default_wording("Compare clips with a reference"),
                "instructions": default_wording(
                    "Please wear headphones in a quiet place. Set a comfortable volume, and then leave it as it is. "
                    "Play the reference and each clip in full. Then rate each clip from 0 to 100, taking any "
                    "difference from the reference as a fault. One clip is the same as the reference, so give at "
                    "least one of them 100.\n\n"
                    "To compare, start a clip while another is playing: it carries on from the same point. You can "
                    "loop all of them, or a part."
                ),
                "question": default_wording("How good is this clip, compared with the reference?"),
                "holds": "item",
                "show_reference": True,
            },
        },
        ({"kind": "rating", "name": "quality", "low": 0, "high": 100, "bands": _QUALITY, "seconds": 12},),
    ),
}

# A preset's wording speaks of its own question, so a form of the user's own gets this in its place.
OWN_FORM_PAGE = {
    "title": default_wording("Judge responses"),
    "instructions": default_wording(
        "You will see an input and responses to it. Read them, and answer the questions. Their order means nothing."
    ),
    "question": "",
}

# A lab study has no pay, filters, test or automatic exclusion. Its writers cannot judge the items that they wrote for.
LAB: Mapping[str, Mapping[str, object]] = {
    "pay": {"reward": "0.00", "hourly_target": "0.00"},
    "workers": {"countries": [], "min_approval": 0, "test": False},
    "quality": {"min_seconds_per_answer": 0, "exclude_guessers": False},
    "write": {"reward": "0.00", "writers": 1},
    "page": {
        "consent": default_wording(
            "This is part of a research study. Taking part is voluntary, and you may stop at any time. "
            "We record your answers, any changes to them, your comments and how long you take. Whoever runs the "
            "study sees them under your name. They may be published without it."
        )
    },
}

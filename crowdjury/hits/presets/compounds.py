"""The wording and pay for judging and writing paraphrases of noun compounds."""

from collections.abc import Mapping

from crowdjury.language import default_wording


def _example(item: str, output: str, answer: str, why: str) -> dict[str, str]:
    return {"item": item, "output": output, "answer": answer, "why": why}


# The wording and pay of Coil and Shwartz (2023), which `init` chooses for short paraphrases of noun compounds.
NOUN_COMPOUNDS: Mapping[str, Mapping[str, object]] = {
    "pay": {"reward": "0.10"},
    "page": {
        "title": default_wording("Judge paraphrases of noun compounds"),
        "instructions": default_wording(
            "A noun compound is two nouns that name one thing, such as “olive oil”. A paraphrase spells "
            "out how the two are related.\n\nA paraphrase is acceptable if it gives a sensible meaning of the whole "
            "compound. Judge each one on its own, and overlook small slips of grammar. Any number of them may be "
            "acceptable."
        ),
        "question": default_wording("Is each paraphrase acceptable?"),
        "examples": [
            _example(
                "olive oil",
                "oil pressed from olives",
                default_wording("Acceptable"),
                default_wording("It says how the nouns are related."),
            ),
            _example(
                "olive oil",
                "oil for cleaning olives",
                default_wording("Not acceptable"),
                default_wording("That is not what it means."),
            ),
            _example(
                "olive oil",
                "a small green fruit",
                default_wording("Not acceptable"),
                default_wording("It describes only one of the nouns."),
            ),
        ],
    },
    "write": {
        "reward": "0.12",
        "title": default_wording("Paraphrase a noun compound"),
        "instructions": default_wording(
            "A noun compound is two nouns that name one thing, such as “olive oil”. Write a short phrase "
            "that spells out how the two are related.\n\nMany of these compounds are rare or new. If you have never "
            "met this one, give your best guess. Please use your own words, without a search engine or an AI tool."
        ),
        "question": default_wording("What does this mean?"),
        "examples": [
            _example(
                "olive oil",
                "oil pressed from olives",
                default_wording("Good"),
                default_wording("It says how the nouns are related."),
            ),
            _example(
                "pebble soup",
                "a soup with pebbles in it",
                default_wording("Good"),
                default_wording("It is a sensible guess at a new compound."),
            ),
            _example(
                "olive oil",
                "oil of olives",
                default_wording("Too vague"),
                default_wording("It hardly says more than the compound does."),
            ),
        ],
    },
}

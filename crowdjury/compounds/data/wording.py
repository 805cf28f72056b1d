"""What people are asked in the studies that `revise` and `mine` set up: the paper's own criteria, as study settings."""

from collections.abc import Mapping

PER_PAGE = 10  # as on the paper's pages, so that its reward gives the same wage

REVISION: Mapping[str, object] = {
    "title": "Paraphrases for the revised set",
    "test_set": "revision",
    "page": {
        "max_outputs": PER_PAGE,
        "title": "Check paraphrases of noun compounds",
        "instructions": "A noun compound is two nouns that name one thing, such as “olive oil”. A paraphrase spells "
        "out how the two are related.\n\nThese paraphrases will serve as model answers, so be strict. One is "
        "acceptable if it is correct, is good English, and adds no opinion or needless detail.",
        "question": "Is each paraphrase fit to be a model answer?",
        "examples": [
            {
                "item": "olive oil",
                "output": "oil pressed from olives",
                "answer": "Acceptable",
                "why": "It says how the nouns are related.",
            },
            {
                "item": "olive oil",
                "output": "oil for cleaning olives",
                "answer": "Not acceptable",
                "why": "That is not what it means.",
            },
            {
                "item": "olive oil",
                "output": "oil that make from olives",
                "answer": "Not acceptable",
                "why": "It is not good English.",
            },
            {
                "item": "olive oil",
                "output": "oil from olives is the tastiest",
                "answer": "Not acceptable",
                "why": "It adds an opinion.",
            },
        ],
    },
}

NOVELTY: Mapping[str, object] = {
    "title": "Compounds for a novel test set",
    "test_set": "novel compounds",
    "page": {
        "max_outputs": PER_PAGE,
        "title": "Make sense of rare noun compounds",
        "instructions": "A noun compound is two nouns that name one thing, such as “olive oil”. You will see a list of "
        "rare or new ones.\n\nA compound is acceptable if you can easily think of what it might mean, even though you "
        "have never met it. A name, a misspelling or a piece of a longer phrase is not.",
        "question": "Can you make sense of each compound?",
        "examples": [
            {
                "item": "List",
                "output": "pebble soup",
                "answer": "Acceptable",
                "why": "It could be a soup with pebbles in it.",
            },
            {
                "item": "List",
                "output": "extent herring",
                "answer": "Not acceptable",
                "why": "No meaning comes to mind.",
            },
            {"item": "List", "output": "brooklyn smith", "answer": "Not acceptable", "why": "It is a name."},
        ],
    },
}

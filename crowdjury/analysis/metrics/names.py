"""The metrics' names, apart from their code so that a setting can be checked without loading it."""

METRICS = ("meteor", "rouge-l", "bertscore", "semeval")
LEXICAL = ("meteor", "rouge-l")
BERTSCORE_MODEL = "roberta-large"

# A metric's column bears its name. SemEval has two scores; the one with its name is the one formed like the others.
ISOMORPHIC = "semeval-isomorphic"
TITLES = {
    "meteor": "METEOR",
    "rouge-l": "ROUGE-L",
    "bertscore": "BERTScore",
    ISOMORPHIC: "SemEval isomorphic",
    "semeval": "SemEval non-isomorphic",
}

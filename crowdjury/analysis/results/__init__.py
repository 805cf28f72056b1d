"""From a table of votes to every statistic of one question. docs/methods.md explains the methods."""

from crowdjury.analysis.results.evaluating import evaluate, evaluate_question, evaluate_run, votes_on
from crowdjury.analysis.results.question import Results

__all__ = ["Results", "evaluate", "evaluate_question", "evaluate_run", "votes_on"]

"""The data steps and systems of the noun-compound papers: one function for each `compounds` command.

The four modules that it gathers stand apart so that a command imports only the one that it needs.
"""

from crowdjury.api.compounds_data import examples, fetch, stats
from crowdjury.api.compounds_melodi import melodi
from crowdjury.api.compounds_sets import finish, mine, revise
from crowdjury.api.compounds_systems import few_shot, t5, train

__all__ = ["examples", "fetch", "few_shot", "finish", "melodi", "mine", "revise", "stats", "t5", "train"]

"""Which systems meet on which items."""

import itertools
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.hits.comparisons.pairs import with_pairs
from crowdjury.hits.content import PlainText
from crowdjury.hits.items import Item, Output
from crowdjury.hits.settings import Settings
from tests.study.lab import edit, new_study, outputs


def schedule(systems, items, **pairwise):
    theirs = tuple(Output(f"s{n:02}", 1, PlainText(str(n))) for n in range(systems))
    chosen = {"task": "pairwise", "inputs": {"outputs": "x.csv"}, "collect": {"votes": 1}, "pairwise": pairwise}
    paired = with_pairs([Item(str(n), PlainText("x"), theirs) for n in range(items)], Settings.model_validate(chosen))
    return [item.pairs for item in paired]


@settings(deadline=None, max_examples=60)
@given(st.integers(2, 30), st.integers(1, 40), st.integers(0, 500))
def test_a_sample_is_within_its_budget_balanced_and_connected(systems, items, spare):
    budget, possible = max(items, systems) + spare, systems * (systems - 1) // 2
    by_item = schedule(systems, items, design="sample", budget=budget)
    met = Counter(itertools.chain(*by_item))
    assert all(pairs and len(set(pairs)) == len(pairs) for pairs in by_item)
    assert met.total() == min(budget, items * possible)
    assert max(met.values()) - (min(met.values()) if len(met) == possible else 0) <= 1
    seen = Counter(itertools.chain(*met.elements()))
    assert len(seen) == systems and max(seen.values()) - min(seen.values()) <= 2
    reached = {"s00"}
    for _ in range(systems):
        reached |= {system for pair in met if reached.intersection(pair) for system in pair}
    assert len(reached) == systems


def test_each_system_meets_the_baseline_and_no_other():
    assert schedule(4, 2, design="auto", baseline="s01") == [(("s00", "s01"), ("s01", "s02"), ("s01", "s03"))] * 2


@pytest.mark.parametrize(
    ("pairwise", "why"),
    [
        ({"design": "baseline", "baseline": "gpt"}, "'gpt', which has no output"),
        ({"design": "sample", "budget": 3}, "one pair on each of the 4 items takes 4"),
        ({"design": "sample", "budget": 5}, "too small to link all 9 systems"),
    ],
)
def test_a_design_that_cannot_rank_the_systems_is_refused(pairwise, why):
    with pytest.raises(CrowdjuryError, match=why):
        schedule(9, 4, **pairwise)


def test_a_new_study_of_many_systems_samples_and_an_older_file_keeps_all_pairs(tmp_path):
    def pairs(name, systems, task="pairwise", **chosen):
        frame = outputs(4, [f"s{n}" for n in range(systems)], each=1).drop(columns="label")
        return crowdjury.plan(new_study(tmp_path / name, frame, task, **chosen)).rounds[0].units["pair"] / 4

    assert [pairs(str(systems), systems) for systems in (4, 6, 12)] == [6, 6, 12]
    assert pairs("race", 6, collect__until="best") == 15
    assert pairs("form", 6, "accept", questions=[{"kind": "choice", "name": "better", "prompt": "Which?"}]) == 6

    path = tmp_path / "6" / "study.toml"
    path.write_text(re.sub(r"design = .*\n", "", path.read_text(encoding="utf-8")), encoding="utf-8")
    older = crowdjury.plan(path.parent)
    assert older.rounds[0].units["pair"] == 60 and "All 15 pairs" in " ".join(older.warnings)


def test_the_design_of_a_published_run_cannot_change(lab, folder):
    lab.publish(new_study(folder, outputs(2, "abc", each=1).drop(columns="label"), "pairwise", pairwise__design="all"))
    edit(folder, 'design = "all"', 'design = "sample"')
    with pytest.raises(CrowdjuryError, match=r"frozen.*pairwise.design"):
        lab.publish(folder)

"""Which systems meet in each set."""

from collections import Counter
from itertools import chain, combinations

import pytest

from crowdjury.errors import StudyError
from crowdjury.hits.comparisons.subsets import with_added_subsets, with_subsets
from crowdjury.hits.content import PlainText
from crowdjury.hits.items import Item, Output
from crowdjury.hits.settings import Settings


def items(systems, count):
    outputs = tuple(Output(f"s{n:02}", 1, PlainText(str(n))) for n in range(systems))
    return [Item(str(n), PlainText("x"), outputs) for n in range(count)]


def settings(**rank):
    return Settings.model_validate({"task": "rank", "inputs": {"outputs": "x.csv"}, "rank": rank})


def unevenness(designed, systems):
    """Return the most less the fewest appearances of a system, and the same for the meetings of a pair."""
    sets, names = [subset for item in designed for subset in item.subsets], [f"s{n:02}" for n in range(systems)]
    seen, met = Counter(chain(*sets)), Counter(pair for subset in sets for pair in combinations(subset, 2))
    counts = [seen[name] for name in names], [met[pair] for pair in combinations(names, 2)]
    return tuple(max(each) - min(each) for each in counts)


@pytest.mark.parametrize(("systems", "size"), [(5, 4), (7, 3), (8, 4), (12, 5), (20, 5)])
def test_systems_appear_and_pairs_meet_about_equally_often_on_any_first_items(systems, size):
    designed = with_subsets(items(systems, 40), settings(size=size))
    assert sum(len(item.subsets) for item in designed) == 40 * systems // size
    assert all(len(set(subset)) == size for item in designed for subset in item.subsets)
    for first in range(1, 41):
        appearances, meetings = unevenness(designed[:first], systems)
        assert appearances <= 2 and meetings <= 4


def test_few_systems_all_meet_and_no_subset_comes_twice_on_an_item():
    assert {item.subsets for item in with_subsets(items(3, 5), settings(sets=4))} == {(("s00", "s01", "s02"),)}
    assert {len(set(item.subsets)) for item in with_subsets(items(5, 9), settings(size=3, sets=99))} == {10}


def test_a_newcomer_catches_up_in_sets_that_all_hold_it():
    first = with_subsets(items(8, 50), settings(size=4))
    earlier = {item.name: item.subsets for item in first}
    added = with_added_subsets(items(9, 50), [{"s08"}] * 50, earlier, settings(size=4))
    assert all(item.subsets and all("s08" in subset for subset in item.subsets) for item in added)
    appearances, meetings = unevenness([*first, *added], 9)
    assert appearances <= 2 and meetings <= 4


def test_many_newcomers_meet_the_earlier_systems_and_cost_no_more_than_a_new_study():
    earlier = {item.name: item.subsets for item in with_subsets(items(4, 20), settings(size=4))}
    newcomers = {f"s{n:02}" for n in range(4, 12)}
    sets = [
        s for i in with_added_subsets(items(12, 20), [newcomers] * 20, earlier, settings(size=4)) for s in i.subsets
    ]
    assert len(sets) <= 20 * 12 / 4 and all(0 < len(newcomers.intersection(subset)) < 4 for subset in sets)


def test_sets_that_cannot_link_the_systems_are_refused():
    with pytest.raises(StudyError, match=r"do not link all the systems.*Raise `sets`"):
        with_subsets(items(12, 2), settings(size=3, sets=1))

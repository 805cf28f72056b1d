"""Which systems meet on each item, in pairs and in sets."""

from collections.abc import Collection, Mapping, Sequence

from crowdjury.hits.comparisons.pairs import budget_rate, with_added_pairs, with_pairs
from crowdjury.hits.comparisons.subsets import with_added_subsets, with_subsets
from crowdjury.hits.items import Item, SystemSubset
from crowdjury.hits.settings import Settings


def with_comparisons(items: Sequence[Item], settings: Settings) -> Sequence[Item]:
    """Return the items, which are in publishing order, with their `pairs` and `subsets`."""
    return with_subsets(with_pairs(items, settings), settings)


def with_added_comparisons(
    items: Sequence[Item],
    newcomers: Sequence[Collection[str]],
    settings: Settings,
    *,
    first_items: Sequence[Item],
    earlier: Mapping[str, Sequence[SystemSubset]],
) -> Sequence[Item]:
    """Return the items with only the pairs and subsets that hold one of each item's `newcomers`.

    `first_items` are those that the study began with, and `earlier` has each item's comparisons so far, by name.
    """
    if "pair" in settings.form.subjects:
        items = with_added_pairs(items, newcomers, settings, budget_rate(first_items, settings))
    return with_added_subsets(items, newcomers, earlier, settings)

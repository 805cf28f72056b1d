"""Random faults, kills and lost databases. The long forms print the figures in docs/benchmarks/orchestrator.md."""

import pytest

from tests.study.chaos import chaos
from tests.study.mishaps import HARMS, mishaps

LONG = pytest.mark.thorough
FAULTS = ("duplicate_hits", "extra_assignments", "double_payments", "lost_answers", "unexplained_cents")


@pytest.mark.parametrize(
    ("items", "kills"), [pytest.param(5, 1, marks=pytest.mark.slow), pytest.param(300, 6, marks=LONG)]
)
def test_faults_and_kills_change_neither_the_money_nor_the_table(tmp_path, items, kills):
    clean = chaos(tmp_path / "clean", items=items, rate=0, kills=0)
    rough = chaos(tmp_path / "rough", items=items, rate=0.3, kills=kills)
    print(rough)
    assert sum(rough["faults"].values()) >= 30
    assert rough["faults"].keys() & {"kill", "kill_after"}
    for audit in (clean, rough):
        assert (audit["state"], audit["votes_per_output"], audit["bonuses"]) == ("done", [3], 3)
        assert audit["rejected"] >= 3
        assert [audit[fault] for fault in FAULTS] == [0] * len(FAULTS)
    assert rough["table"] == clean["table"]


@pytest.mark.parametrize(("sabotage", "rate", "kills"), [("tokens", 0.4, 0), ("recovery", 0, 1)])
@pytest.mark.slow
def test_the_fault_run_fails_without_its_safeguards(tmp_path, sabotage, rate, kills):
    assert chaos(tmp_path, items=30, rate=rate, kills=kills, sabotage=sabotage)["duplicate_hits"] > 0


@pytest.mark.parametrize("studies", [1, pytest.param(34, marks=LONG)])
def test_a_database_that_is_lost_swapped_or_rolled_back_does_no_harm(tmp_path, studies):
    found = mishaps(tmp_path, studies=studies, each=6)
    print(sorted(found.items()))
    assert sum(count for outcome, count in found.items() if outcome.endswith("refused")) >= 4 * studies
    assert [found[harm] for harm in HARMS] == [0] * len(HARMS)

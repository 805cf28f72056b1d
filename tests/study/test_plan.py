"""What `plan` says, against what the run then does."""

import subprocess
import sys

import pytest

import crowdjury
from tests.study.lab import checks, new_study, outputs

FORM = [
    {"name": "right", "kind": "yes_no", "prompt": "Is it right?"},
    {"name": "better", "kind": "choice", "prompt": "Which is better?"},
    {"name": "hard", "kind": "rating", "about": "page", "prompt": "How hard was this page?"},
    {"name": "why", "kind": "text", "prompt": "Why?"},
]


def with_a_shared_text():
    frame = outputs(2, ("alpha", "beta", "gamma"), each=1).drop(columns="label")
    frame.loc[1, "output"] = frame.loc[0, "output"]
    return frame


@pytest.mark.parametrize(
    ("task", "settings"),
    [("accept", {"quality__checks": checks(2)}), ("esa", {}), ("accept", {"questions": FORM})],
    ids=["a shared text and checks", "two questions", "a mixed form"],
)
def test_the_run_buys_what_plan_counted_at_its_price(folder, task, settings):
    new_study(folder, with_a_shared_text(), task, simulate__workers=3, **settings)
    plan, done = crowdjury.plan(folder), crowdjury.run(folder, simulate=True)
    assert (plan.hits, plan.assignments, plan.votes, plan.cost) == (done.hits, done.assignments, done.votes, done.spent)
    assert plan.forecast.ways["votes"][0] == done.votes and f"{done.votes} votes" in str(plan)


def test_pages_of_different_rewards_open_no_more_places_on_prolific_than_plan_priced(folder):
    frame = outputs(3, each=1)
    frame.loc[0, "output"] += " and so on" * 200
    new_study(folder, frame, live__recruiter="prolific", simulate__workers=5)
    plan, done = crowdjury.plan(folder), crowdjury.run(folder, simulate=True)
    assert done.workers == plan.people and done.spent.cents <= plan.cost.cents


def test_further_votes_are_priced_with_a_long_input_read_again(folder):
    frame = outputs(10, ("a", "b", "c", "d"), each=1)
    frame["input"] = frame["item"] + " and so on" * 200
    plan = crowdjury.plan(new_study(folder, frame, collect__way="adaptive"))
    fixed, thrifty, adaptive = (cost.cents for cost in plan.forecast.ways["cost"][:3])
    # Reading is nearly all the work. A third person reads it unless two agree on all four outputs.
    assert thrifty / fixed == pytest.approx((3 - 0.75**4) / 3, abs=0.02)
    assert plan.cost.cents == pytest.approx(adaptive, abs=1) and adaptive > fixed


def test_a_plan_that_may_spend_less_says_that_it_is_the_most(folder):
    assert "if every vote is bought" in str(crowdjury.plan(new_study(folder, collect__way="thrifty")))


def test_starting_a_study_loads_no_client_and_no_database():
    code = "import sys, crowdjury.api.study.create; print({'botocore', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"

"""The rules that go by more than one worker's pages: the listener screen, clips' length, and a crowd of guessers."""

import numpy as np
import pytest

import crowdjury
from crowdjury.analysis.record import Measure
from crowdjury.hits.settings import Collect
from crowdjury.hits.study import load_study
from crowdjury.orchestrator.policies.buying import Policy
from crowdjury.orchestrator.quality.rules import PageDone, weigh
from crowdjury.rehearsal.person import Person
from crowdjury.rehearsal.replay import Replay
from crowdjury.rehearsal.response_model import ResponseModel, good_or_bad
from tests.media.samples import clip_folders
from tests.study.lab import new_study, votes_per_output


class MissesOneReference(Person):
    missed = None

    def answer(self, stage, unit, number, draw):
        type(self).missed = type(self).missed or unit.item.name
        return 50 if unit.item.name == self.missed else super().answer(stage, unit, number, draw)


def test_a_listener_is_screened_out_only_once_no_trial_could_save_them_and_is_paid_and_replaced(lab, folder, tmp_path):
    audio = clip_folders(tmp_path / "audio", ["ref", "codec"], [f"s{n}" for n in range(7)])
    rules = {"collect.votes": 1, "inputs.anchors": [], "quality.pay_excluded": False, "pay.cap": "9.00"}
    crowdjury.init(folder, audio, task="mushra", settings=rules)
    lab.publish(folder)
    poor = lab.hire(folder, "poor", MissesOneReference)
    for _ in range(2):
        assert poor.accept(lab.clock.now())
        lab.clock.sleep(60)
        poor.submit()
    assert crowdjury.poll(folder).excluded == 0  # one miss in seven trials would pass

    status = lab.finish(folder, lab.hire(folder, "good"))
    record = crowdjury.record(folder)
    assert (status.excluded, status.assignments, record.accounts.rejected, votes_per_output(folder)) == (1, 9, 0, {1})
    assert "rated the hidden reference under 90 on 1 of 2 trials" in set(record.workers["reason"])


@pytest.mark.parametrize(("seconds", "least", "fails"), [(40, 0.5, True), (47, 0.5, False), (40, 0, False)])
def test_a_page_that_is_done_before_its_clips_could_be_heard_is_too_fast(folder, seconds, least, fails):
    design = load_study(new_study(folder, quality__min_seconds_per_answer=least)).design
    pages = [PageDone(seconds, answers=2, checks=(), playing_seconds=60)] * 3
    assert (weigh(design, pages).failure is not None) == fails


def test_guessers_are_found_in_a_crowd_so_large_that_each_casts_few_votes():
    caught = []
    for seed in range(4):
        draw = np.random.default_rng(seed)
        crowd = ResponseModel.with_accuracy([0.5] * 12 + [0.93] * 36)
        queue = crowd.votes(draw, good_or_bad(draw, (0.956, 0.654), 110, 5), 12)
        caught += Replay(Policy(Collect(), (Measure(scale="binary"),)), queue).run(polls=8).excluded
    assert sum(worker < 12 for worker in caught) >= 20  # of 48
    assert sum(worker >= 12 for worker in caught) <= 2

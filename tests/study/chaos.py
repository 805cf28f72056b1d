"""Runs a study through random faults and real kills, then audits it against the market."""

import multiprocessing
import os
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import botocore.handlers

import crowdjury
from crowdjury.money import to_cents
from crowdjury.orchestrator.mturk import publishing
from tests.study.lab import TEST, checks, new_study, open_lab, outputs, votes_per_output

_PASSING = ("throttle", "error", "error_after", "drop_after")
_SPENDING = ("CreateHITWith", "CreateAdditional", "CreateQualification", "Approve", "Reject", "SendBonus")
_DAYS = 90
# Each command is a process that can be killed. Forking one that has done its imports is what makes many affordable.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [__name__, "pytest", "crowdjury.api.study.collection.running", "crowdjury.api.study.workers"]
)


def command(name, study, endpoint, environment, sabotage=None):
    """Run one command. `sabotage` names a safeguard to take out first, to show that the audit can fail."""
    os.environ.update(environment)
    if sabotage == "tokens":
        botocore.handlers.BUILTIN_HANDLERS.append(("before-parameter-build.mturk", _drop_token))
    elif sabotage == "recovery":
        publishing._recover = lambda *_: None
    agreement = {} if name == "poll" else {"confirm": True}
    return getattr(crowdjury, name)(study, endpoint=endpoint, **agreement)


def _drop_token(params, **_):
    params.pop("UniqueRequestToken", None)


def chaos(folder, *, items, rate, kills, seed=0, sabotage=None):
    """Fault `rate` of all calls and kill the orchestrator up to `kills` times for each kind of spending call.

    Three honest workers judge every page, so the valid votes do not depend on timing. A fourth rushes, and is
    excluded, rejected and replaced. The pay is low, so the run ends with bonuses.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rules = {"workers__test": TEST, "quality__checks": checks(items), "quality__pay_excluded": False}
    study = new_study(folder / "study", outputs(items), pay__reward="0.05", pay__cap=items, **rules)
    draw, left, process, days = random.Random(seed), Counter(dict.fromkeys(_SPENDING, kills)), None, 0

    def rule(operation, _parameters):
        kind = next((kind for kind in _SPENDING if operation.startswith(kind)), None)
        if left[kind] and draw.random() < max(0.3, 1 / items) and not killed:
            left[kind] -= 1
            killed.append(kind)
            return draw.choice(("kill", "kill_after", "kill_after")) if sabotage is None else "kill_after"
        if draw.random() < rate:
            return draw.choice((*_PASSING, "stale") if operation.startswith("List") and not aged else _PASSING)
        return None

    # The market's clock starts in the past, so that it can jump a day at a time and stay behind the real one.
    with open_lab(folder, datetime.now(UTC).replace(microsecond=0) - timedelta(days=_DAYS)) as lab:
        lab.fund(items * 100)
        lab.proxy.rule, lab.proxy.kill = rule, lambda: process.kill()
        crowd, aged, deadline = [], False, time.monotonic() + 1500
        for name in ("publish", "run", "top_up", "poll"):
            while time.monotonic() < deadline:
                killed = []
                process = PROCESSES.Process(target=command, args=(name, study, lab.proxy.url, lab.env, sabotage))
                with lab.proxy.lock:  # the rule must not meet a process that has not started
                    process.start()
                while process.is_alive() and time.monotonic() < deadline:
                    if name == "run":
                        lab.work(*crowd, seconds=60)
                    process.join(0.1)
                process.kill()
                process.join()
                assert process.exitcode == 0 or killed
                if not killed:
                    break
                # After a day, tokens are forgotten, and no list lags by that much.
                if aged := days < _DAYS - 10 and (sabotage == "recovery" or draw.random() < 0.5):
                    time.sleep(0.1)  # calls that were in flight belong to the day before
                    lab.clock.sleep(25 * 3600)
                    lab.proxy.faults["tokens expired"] += 1
                    days += 1
            if sabotage:
                return {"duplicate_hits": _duplicates(lab.hits())}
            if not crowd:
                crowd = [lab.hire(study, "rusher", careless=True, pace=0.1)]
                lab.work(*crowd, seconds=3 * max(4, items // 3))
                crowd += [lab.hire(study, f"honest {n}", accuracy=0.97) for n in range(3)]
        return _audit(lab, study)


def _duplicates(hits):
    return len(hits) - len({hit["RequesterAnnotation"] for hit in hits})


def _audit(lab, study):
    hits, assignments, bonuses, status = lab.hits(), lab.assignments(), lab.bonuses(), crowdjury.status(study)
    approved = sum(assignment["AssignmentStatus"] == "Approved" for assignment in assignments)
    return {
        "faults": dict(lab.proxy.faults),
        "state": status.state,
        "hits": len(hits),
        "rejected": len(assignments) - approved,
        "bonuses": len(bonuses),
        "duplicate_hits": _duplicates(hits),
        "extra_assignments": sum(hit["MaxAssignments"] for hit in hits) - len(assignments),
        "double_payments": len(bonuses) - len({bonus["WorkerId"] for bonus in bonuses}),
        "lost_answers": len(assignments) - status.assignments,
        "unexplained_cents": abs(lab.spent().cents - status.spent.cents)
        + abs(status.bonuses.cents - sum(to_cents(bonus["BonusAmount"]) for bonus in bonuses)),
        "votes_per_output": sorted(votes_per_output(study)),
        "table": crowdjury.report(study).systems[["system", "score", "low", "high", "n"]].round(6).to_dict("records"),
    }

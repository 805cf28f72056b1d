"""What is checked, priced and refused before anything is spent."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.market import server
from crowdjury.market.pay import accounts
from crowdjury.market.prolific import addresses, campaigns, client
from crowdjury.market.prolific.studies import preflight, quoting
from crowdjury.market.prolific.studies.orders import ProlificOptions, open_orders
from crowdjury.market.prolific.work import pricing
from crowdjury.market.prolific.work.audience import audience_of
from crowdjury.market.prolific.work.pricing import Price, Workload
from crowdjury.market.screening.requirements import ADULT, LOCALE, NUMBER_APPROVED, PERCENT_APPROVED, Requirement
from crowdjury.market.store import open_market
from crowdjury.protocol.questions import wrap_html
from crowdjury.rehearsal.prolific import state as prolific_state
from tests.market.stage import PAGE, requires

RANGES = {"approval_rate": {"max": 100}, "approval_numbers": {"max": 1000}}
ROUNDS = st.builds(Workload, st.integers(1, 5000), st.integers(1, 9), st.integers(0, 900), st.floats(0.5, 1800))


def places(comparator, *codes):
    values = [dict(zip(("Country", "Subdivision"), code.split("-"), strict=False)) for code in codes]
    return requires(LOCALE, comparator, LocaleValues=values)


def refused(scene, message, **options):
    with pytest.raises(CrowdjuryError, match=message):
        scene.recruit(**options)
    scene.step()
    assert not scene.state.studies and not scene.state.projects and scene.account.spent.cents == 0


def test_the_papers_study_is_18_sittings_of_10_minutes_at_its_15_an_hour():
    work = [Workload(110, 3, 10, 24)]
    price = pricing.price(work, minutes=10, test_questions=8, minimum_hourly=800)
    assert (price, price.places(work)) == (Price(pay=250, minutes=10, worth=190, minimum_hourly=800), 18)


@given(st.lists(ROUNDS, min_size=1, max_size=2), st.integers(1, 240), st.integers(0, 30))
def test_a_sitting_pays_for_its_hits_its_opening_and_at_least_the_minimum(rounds, minutes, questions):
    price = pricing.price(rounds, minutes=minutes, test_questions=questions, minimum_hourly=800)
    assert price.pay * 60 >= 800 * price.minutes and price.last_call >= price.minutes * 60
    assert price.minutes_allowed >= 2 + 2 * price.minutes + 2 * math.sqrt(price.minutes)
    short = price.shortened(1 + price.worth // 10)
    assert short.pay * price.minutes >= price.pay * short.minutes and short.pay <= price.pay
    assert short.worth > price.worth // 10 and short.pay - short.worth == price.pay - price.worth
    for work in rounds:
        held = price.holds(work.reward)
        assert held * work.reward < price.pay
        assert 60 + 10 * questions + held * work.seconds <= price.minutes * 60 + 0.001
    assert len(rounds) > 1 or price.minutes <= minutes or price.holds(rounds[0].reward) == 1


def test_the_quote_shows_fees_and_vat_and_a_no_spends_nothing(scene):
    scene.hits(10, people=2)
    shown = []
    refused(scene, "not confirmed", confirm=shown.append)
    assert "4 sittings of 3 min at $0.75 ($15.00 an hour)" in shown[0] and "stand-in" in shown[0]
    assert "will charge $4.20: $3.00 in pay" in shown[0] and "$1.20 in fees and VAT" in shown[0]


def test_countries_are_looked_up_when_recruiting_starts(scene, monkeypatch):
    monkeypatch.setitem(prolific_state.COUNTRIES, "CA", ("999", "Canada"))
    floors = requires(PERCENT_APPROVED, "GreaterThan", 98), requires(NUMBER_APPROVED, "GreaterThanOrEqualTo", 50)
    scene.hits(1, places("In", "US", "CA", "GB"), *floors)
    scene.recruit()
    assert scene.study.fields["filters"] == [
        {"filter_id": "current-country-of-residence", "selected_values": ["0", "1", "999"]},
        {"filter_id": "approval_rate", "selected_range": {"lower": 99, "upper": 100}},
        {"filter_id": "approval_numbers", "selected_range": {"lower": 50, "upper": 100_000}},
    ]


def chosen(requirement, labels):
    (found,) = audience_of((Requirement.read(requirement),)).filters(
        {"current-country-of-residence": {"choices": labels}}
    )
    return set(found["selected_values"])


def test_each_of_prolifics_countries_can_be_chosen_or_left_out():
    labels = dict(prolific_state.COUNTRIES.values())
    assert len(labels) == 246
    for code, (choice, _) in prolific_state.COUNTRIES.items():
        assert chosen(places("EqualTo", code), labels) == {choice}
        assert chosen(places("NotEqualTo", code), labels) == labels.keys() - {choice}


def test_anywhere_but_takes_in_unknown_labels_unless_one_could_be_the_excluded_country():
    labels = {"0": "United Kingdom", "7": "Niger", "8": "Nigeria", "9": "Burma"}
    assert chosen(places("NotIn", "NE"), labels) == {"0", "8", "9"}
    with pytest.raises(InputError, match="may be its 'Burma'"):
        chosen(places("NotIn", "MM"), labels)


@given(
    st.sampled_from(["LessThan", "LessThanOrEqualTo", "GreaterThan", "GreaterThanOrEqualTo", "EqualTo", "In", "NotIn"]),
    st.lists(st.integers(0, 100), min_size=1, max_size=3),
)
def test_an_approval_filter_admits_exactly_whom_the_requirement_does_or_is_refused(comparator, values):
    values = values if comparator.endswith("In") else values[:1]
    requirement = Requirement.read(requires(PERCENT_APPROVED, comparator, *values))
    passing = [rate for rate in range(101) if requirement.holds(rate)]
    if passing and passing == list(range(passing[0], passing[-1] + 1)):
        filters, person = audience_of((requirement,)).filters(RANGES), prolific_state.StandInParticipant()
        assert [rate for rate in range(101) if replace(person, approval_rate=rate).passes(filters)] == passing
    else:
        with pytest.raises(InputError, match="cannot honour"):
            audience_of((requirement,))


def test_requirements_that_prolific_cannot_honour_are_refused(scene):
    for requirement, why in (
        (places("EqualTo", "US-PA"), "only whole countries"),
        (places("In", "US", "XK"), "no country called Kosovo"),
        (requires(ADULT, "EqualTo", 1), "adult content"),
        (requires(scene.qualification("Trusted"), "Exists"), "cannot earn the qualification 'Trusted'"),
    ):
        (hit,) = scene.hits(1, requirement)
        refused(scene, why)
        scene.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    refused(scene, "no open HITs")


def test_token_currency_workspace_and_both_balances_are_checked(scene, monkeypatch):
    scene.hits(10)
    with monkeypatch.context() as changed:
        changed.delenv("PROLIFIC_TOKEN")
        refused(scene, "Set the environment variable PROLIFIC_TOKEN")
        changed.setenv("PROLIFIC_TOKEN", "revoked")
        refused(scene, "does not accept the token")
    refused(scene, "no project 'Typo'", project="Typo")
    scene.state.workspaces |= {prolific_state.new_id(): f"Lab {n}" for n in range(25)}
    refused(scene, "several workspaces")
    scene.state.currency = "GBP"
    refused(scene, "pays in GBP, but this work is priced in USD", workspace="Lab 24")
    scene.state.currency, scene.state.funds = "USD", 209
    refused(scene, r"needs \$2.10, and the Prolific workspace has \$2.09", workspace="Lab 24")
    accounts.fund_to(scene.market, 209)
    refused(scene, r"will charge \$2.10, and only \$2.09 is left", workspace="Lab 24")


def test_a_reply_of_an_unknown_shape_is_a_clear_error(scene):
    scene.hits(1)
    scene.api.before = lambda method, path: path.endswith("/balance/") and (200, {"wallet": {}})
    refused(scene, "has no 'available_balance'")


def test_the_public_url_must_reach_this_very_market(scene, tmp_path):
    scene.hits(1)
    with open_market(tmp_path / "other.db") as other, server.running(other) as elsewhere:
        for url in (elsewhere, scene.api.url):
            scene.market.configure(public_url=url)
            refused(scene, "not as this market")


def test_a_new_public_url_replaces_the_study_that_points_at_the_old_one(scene):
    scene.hits(5)
    scene.recruit()
    scene.market.configure(public_url=scene.url.replace("127.0.0.1", "localhost"))
    scene.recruit()
    old, new = scene.state.studies.values()
    assert (old.status, new.status) == ("COMPLETED", "ACTIVE") and "localhost" in new.fields["external_study_url"]
    scene.step()
    assert scene.account.spent.cents + scene.account.held.cents == 105


def test_the_token_goes_only_to_prolific_or_this_machine_and_play_money_never_to_prolific(monkeypatch, tmp_path):
    # Neither function makes a connection.
    monkeypatch.setenv("PROLIFIC_API_URL", "https://prolific.invalid")
    with pytest.raises(InputError, match="only name a stand-in"):
        addresses.api_address()
    with open_market(tmp_path / "play.db", sandbox=True) as market, pytest.raises(InputError, match="play money"):
        client.connect(market, "https://prolific.invalid")


def test_prolific_itself_needs_a_public_https_url(tmp_path):
    # Each is refused before any connection is made.
    with open_market(tmp_path / "market.db") as market:
        for url in ("http://127.0.0.1:1", "https://localhost:1", "http://127.0.0.2:1"):
            market.configure(public_url=url)
            with pytest.raises(InputError, match="public https:// address"):
                preflight.check_public_url(market, addresses.LIVE)


def test_a_market_that_has_used_the_stand_in_is_refused_prolific_and_the_other_way_round(scene):
    scene.hits(1)
    scene.recruit()
    with pytest.raises(InputError, match="must not mix"):
        preflight.check_unmixed(scene.market, addresses.LIVE)
    # No step is taken from here on, so nothing is sent to that address.
    with scene.market.transaction() as tx, tx.editing(campaigns.every(tx)[0]) as campaign:
        campaign.api = addresses.LIVE
    with pytest.raises(InputError, match="must not mix"):
        quoting.quote(scene.market, [], ProlificOptions())


def test_a_market_that_was_started_without_the_token_is_refused(scene, monkeypatch):
    monkeypatch.delenv("PROLIFIC_TOKEN")
    with pytest.raises(InputError, match="started without PROLIFIC_TOKEN"):
        preflight.check_public_url(scene.market, scene.api.url)


def test_a_test_that_is_a_page_is_paid_for_and_so_is_practice(scene):
    scene.hits(5, requires(scene.test(Test=wrap_html(PAGE)), "EqualTo", 100))
    assert [order.test_questions for order in open_orders(scene.market, None, 24)] == [2]
    terms = {"minutes": 10, "test_questions": 0, "minimum_hourly": 800}
    prices = [pricing.price([pricing.Workload(5, 1, 10, 24)], practice_seconds=s, **terms) for s in (0, 120)]
    assert [(price.minutes, price.pay) for price in prices] == [(3, 75), (5, 125)]


def test_participants_read_the_study_and_their_sitting_in_the_markets_language(scene):
    scene.mturk.update_site_language(Language="de")
    scene.hits(5)
    scene.recruit()
    assert "eine Reihe kurzer Aufgaben" in scene.study.fields["description"]
    assert "Sie haben nicht eingewilligt. Bitte geben Sie" in str(scene.study.fields["completion_codes"])
    guest = scene.guest().consent()
    assert "Prolific zahlt 0,75 $ für diese Sitzung von 3 Minuten" in guest.read("/")
    guest.work_on()
    assert "Ihre Antworten zu 5 Aufgaben sind gespeichert" in guest.read("/prolific/finish")

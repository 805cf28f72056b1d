"""A participant's access to a page's files."""

from crowdjury.market.screening.requirements import LOCALE
from tests.market.stage import requires
from tests.market.test_files import CLIP, addresses, fetch, playing, upload


def test_a_participant_can_fetch_a_pages_files_until_their_sitting_ends(scene):
    at_home = requires(LOCALE, "EqualTo", LocaleValues=[{"Country": "GB"}], ActionsGuarded="PreviewAndAccept")
    hit = scene.hits(5, at_home, page=playing(upload(scene, CLIP)))[0]
    scene.recruit()
    guest = scene.guest().consent()
    (previewed,) = addresses(guest, f"/preview/{hit['HITGroupId']}")
    assert fetch(scene.url, previewed).content == CLIP
    (accepted,) = addresses(guest, f"/assignments/{guest.accept()}")
    assert fetch(scene.url, accepted).content == CLIP
    guest.post("/prolific/leave")
    assert [fetch(scene.url, address).status_code for address in (previewed, accepted)] == [404, 404]

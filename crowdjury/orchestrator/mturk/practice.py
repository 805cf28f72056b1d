"""Giving the market a study's practice, and counting who has done it."""

from crowdjury.orchestrator.gold_pages import practice_page
from crowdjury.orchestrator.mturk.client import Requester
from crowdjury.orchestrator.mturk.uploading import upload_files
from crowdjury.orchestrator.store.qualification_keys import BARRED, type_ids
from crowdjury.orchestrator.store.run import Store
from crowdjury.templates.page import html_question


def send_practice(store: Store, requester: Requester) -> None:
    """Put the practice before the run's HITs, which all name one qualification. Writers have no need of it."""
    if store.design.practice and store.stage is store.design.judging and not store.run.practice_sent:
        page = html_question(practice_page(store.design))
        upload_files(store, requester, [page])
        requester.call("set_practice", QualificationTypeId=type_ids(store)[BARRED], Question=page)
        store.run.practice_sent = True
        store.save_run()


def count_practice(store: Store, requester: Requester) -> None:
    if store.design.practice and (type_id := type_ids(store).get(BARRED)):
        store.run.practised = requester.call("count_practice", QualificationTypeId=type_id)["NumFinished"]
        store.save_run()

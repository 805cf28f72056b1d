"""The file of an automatic judge that a study names."""

from crowdjury.hits.study import Study
from crowdjury.orchestrator.measures import measures_of


def check_judge_file(study: Study) -> None:
    """Refuse a faulty `collect.judge_scores` now, before any vote is bought."""
    if study.settings.collect.judge_scores:
        from crowdjury.judging.gathering import named_judge  # the importers are slow to import

        named_judge(study, measures_of(study.design, study.design.judging))

"""Both studies of Coil and Shwartz (2023), on a small example, with a simulated crowd."""

from os import PathLike
from pathlib import Path

from crowdjury.analysis.report.build import Report
from crowdjury.api.study.collection.running import run
from crowdjury.api.study.create import init
from crowdjury.api.study.results import report
from crowdjury.hits import study_file
from crowdjury.progress import Progress, silent

# Written and model-labelled for this demo. They are no real system's outputs and no real person's judgments.
_EXAMPLE = Path(__file__).parents[2] / "rehearsal" / "example"


def demo(folder: str | PathLike[str] = "crowdjury-demo", *, progress: Progress = silent) -> Report:
    """Judge paraphrases of familiar compounds, then write and judge some for novel ones. Return both tables."""
    studies = {
        "familiar": ("accept", "NCI", {}),
        "novel": ("write", "NCC", {"write.system": "simulated-writers"}),
    }
    for name, (task, test_set, more) in studies.items():
        study = Path(folder) / name
        outputs = _EXAMPLE / f"{name}.csv"
        if not (study / study_file.NAME).exists():
            files = {"workers.test": _EXAMPLE / "test.csv", "simulate.truth": outputs}
            settings = {"title": "Paraphrases of noun compounds (demo)", **files, **more}
            init(study, outputs, task=task, test_set=test_set, settings=settings)
        run(study, simulate=True, progress=progress)
    return report(*(Path(folder) / name for name in studies), run="simulated")

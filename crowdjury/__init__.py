"""Human evaluation of language systems: outputs go in, people judge them, a paper's table comes out."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Each name is imported on first use, so that a command pays only for what it runs.
_MODULES = {
    "errors": ("CrowdjuryError",),
    "money": ("Money",),
    "api.study.demo": ("demo",),
    "api.study.create": ("init",),
    "api.study.adding": ("add",),
    "api.study.planning": ("plan", "preview"),
    "api.study.collection.running": ("publish", "poll", "run", "stop"),
    "api.study.lab": ("lab",),
    "api.study.status": ("status",),
    "api.study.workers": ("review", "top_up", "erase"),
    "api.study.results": ("record", "report", "export"),
    "api.study.backup": ("backup", "restore"),
    "api.analyze": ("analyze", "inspect"),
    "api.catalogue": ("catalogue",),
    "api.judge": ("judge",),
    "api.score": ("score",),
    "api.overlap": ("overlap",),
}
__all__ = [
    "CrowdjuryError",
    "Money",
    "add",
    "analyze",
    "backup",
    "catalogue",
    "demo",
    "erase",
    "export",
    "init",
    "inspect",
    "judge",
    "lab",
    "overlap",
    "plan",
    "poll",
    "preview",
    "publish",
    "record",
    "report",
    "restore",
    "review",
    "run",
    "score",
    "status",
    "stop",
    "top_up",
]

if TYPE_CHECKING:
    from crowdjury.api.analyze import analyze, inspect
    from crowdjury.api.catalogue import catalogue
    from crowdjury.api.judge import judge
    from crowdjury.api.overlap import overlap
    from crowdjury.api.score import score
    from crowdjury.api.study.adding import add
    from crowdjury.api.study.backup import backup, restore
    from crowdjury.api.study.collection.running import poll, publish, run, stop
    from crowdjury.api.study.create import init
    from crowdjury.api.study.demo import demo
    from crowdjury.api.study.lab import lab
    from crowdjury.api.study.planning import plan, preview
    from crowdjury.api.study.results import export, record, report
    from crowdjury.api.study.status import status
    from crowdjury.api.study.workers import erase, review, top_up
    from crowdjury.errors import CrowdjuryError
    from crowdjury.money import Money
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"crowdjury.{module}"), name)
        raise AttributeError(f"module 'crowdjury' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

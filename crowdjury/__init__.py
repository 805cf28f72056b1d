"""Human evaluation of language systems: outputs go in, people judge them, a paper's table comes out."""

from importlib import import_module

__version__ = "0.1.0"

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "CrowdjuryError": "errors",
    "Money": "money",
    "demo": "api.demo",
    "init": "api.create",
    "plan": "api.planning",
    "preview": "api.planning",
    "publish": "api.running",
    "poll": "api.running",
    "run": "api.running",
    "stop": "api.running",
    "status": "api.status",
    "review": "api.workers",
    "top_up": "api.workers",
    "erase": "api.workers",
    "record": "api.results",
    "report": "api.results",
    "export": "api.results",
    "analyze": "api.analyze",
    "inspect": "api.analyze",
    "score": "api.score",
    "overlap": "api.overlap",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crowdjury' has no attribute {name!r}")
    return getattr(import_module(f"crowdjury.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

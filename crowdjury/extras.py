"""Optional dependencies, imported where they are used."""

from importlib import import_module
from typing import Any

from crowdjury.errors import MissingExtraError


def require(module: str, *, extra: str) -> Any:
    """Import `module`, or say how to install the extra that provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which comes with the {extra!r} extra. "
            f'In your crowdjury clone, run: pip install ".[{extra}]"  (with uv: uv sync --extra {extra})'
        ) from error

"""What every table of `study.toml` is built from."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def key(default: Any, description: str, example: Any = None, **limits: Any) -> Any:
    """Declare a key with its comment. One whose default is None is shown commented out, with `example`."""
    return Field(default, description=description, examples=[example], **limits)

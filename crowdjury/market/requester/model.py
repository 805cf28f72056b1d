"""Validating a request against botocore's model and our extensions, with the patterns and maxima that boto3 skips."""

import re
from base64 import b64decode
from functools import cache
from typing import Any

from botocore.model import ServiceModel, Shape
from botocore.session import Session

from crowdjury import protocol
from crowdjury.market.refusals import Invalid

_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "list": (list,),
    "string": (str,),
    "blob": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "timestamp": (int, float),
}
_BOUNDS = {"integer": 2**31, "long": 2**62, "timestamp": 253_402_300_800}  # a time must fall before the year 10000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@cache
def service() -> ServiceModel:
    return protocol.add_extensions(Session()).get_service_model("mturk")


def validate(value: Any, shape: Shape, path: str = "") -> Any:
    """Return `value` without its null members, or say where it departs from `shape`."""
    kind = shape.type_name
    if type(value) not in _TYPES[kind]:
        raise Invalid(f"{path or 'The request'} must be of type {kind}.")
    if kind == "structure":
        given = {name: member for name, member in value.items() if member is not None}
        prefix = path and f"{path}."
        if unknown := given.keys() - shape.members.keys():
            raise Invalid(f"{prefix + min(unknown)[:80]!a} is not a parameter. These are: {', '.join(shape.members)}.")
        if missing := set(shape.required_members) - given.keys():
            raise Invalid(f"{prefix}{min(missing)} is required.")
        return {name: validate(member, shape.members[name], prefix + name) for name, member in given.items()}
    if kind == "list":
        return [validate(member, shape.member, f"{path}[{n}]") for n, member in enumerate(value)]
    if kind == "blob":
        try:
            return b64decode(value, validate=True)
        except ValueError:
            raise Invalid(f"{path} must be in base64.") from None
    rules = shape.metadata
    if kind in _BOUNDS:
        check_range(path, value, rules.get("min", -_BOUNDS[kind]), rules.get("max", _BOUNDS[kind] - 1))
    elif kind == "string":
        longest = protocol.MAX_QUESTION_BYTES if path in ("Question", "Test") else 2**20
        check_range(f"The length of {path}", len(value), rules.get("min", 0), rules.get("max", longest))
        if _UNSTORABLE.search(value):
            raise Invalid(f"{path} holds a NUL character or half of a surrogate pair.")
        if "enum" in rules and value not in rules["enum"]:
            raise Invalid(f"{path} must be one of {', '.join(rules['enum'])}.")
        if "pattern" in rules and (len(value) > 64 or not re.fullmatch(rules["pattern"], value)):
            raise Invalid(f"The value {value[:80]!r} is not valid for {path}. It must match {rules['pattern']}")
    return value


def check_range(what: str, value: float, least: int, most: int) -> None:
    if not least <= value <= most:
        raise Invalid(f"{what} must be from {least:,} to {most:,}, not {value}.")

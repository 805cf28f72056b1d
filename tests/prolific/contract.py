"""Checks calls against Prolific's OpenAPI file."""

import re
from functools import cache

import jsonschema
import yaml

# Prolific's own command-line client sends this, though the file leaves it out.
UNLISTED_QUERY = {"limit"}


@cache
def load(path):
    # Taken literally, oneOf refuses every integer range bound, which is both an integer and a number.
    return yaml.load(path.read_text(encoding="utf-8").replace("oneOf:", "anyOf:"), yaml.CSafeLoader)


def operation(spec, call):
    matching = [path for path in spec["paths"] if re.fullmatch(re.sub(r"{\w+}", "[0-9a-f]{24}", path), call.path)]
    assert len(matching) == 1, f"{call.path} is not in the OpenAPI file"
    return spec["paths"][matching[0]][call.method.lower()]


def check(spec, call):
    """Fail unless the request, and the reply, are as the file describes them. Return the operation's id."""

    def validate(value, schema):
        jsonschema.Draft202012Validator({**schema, "components": spec["components"]}).validate(value)

    described = operation(spec, call)
    parameters = {entry["name"]: entry for entry in described.get("parameters", []) if entry["in"] == "query"}
    assert set(call.query) <= set(parameters) | UNLISTED_QUERY, call
    for name, parameter in parameters.items():
        assert name in call.query or not parameter.get("required"), call
        if name in call.query:
            value = call.query[name]
            validate(int(value) if value.isdecimal() else value, parameter["schema"])
    if "requestBody" in described:
        # A misspelt optional field would pass the schema as it stands, and Prolific would ignore it.
        schema = described["requestBody"]["content"]["application/json"]["schema"]
        validate(call.body, {**schema, "unevaluatedProperties": False})
    else:
        assert call.body is None, call
    if call.status < 300:
        validate(call.reply, described["responses"][str(call.status)]["content"]["application/json"]["schema"])
    else:
        validate(call.reply, {"$ref": "#/components/schemas/Error"})
    return described["operationId"]

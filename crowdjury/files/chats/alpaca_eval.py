"""AlpacaEval's `model_outputs.json`: a list of `instruction`, `output`, `generator` and `dataset`."""

from collections.abc import Iterator

from crowdjury.files.chats.messages import Exchange, assistant, user
from crowdjury.files.chats.records import Record, first_text


def is_output(record: Record) -> bool:
    """Whether a record has `instruction` and `output`, and is no table that names its own items or systems."""
    if not {"instruction", "output"} <= record.keys():
        return False
    return "generator" in record or record.keys() <= {"instruction", "input", "output", "dataset", "datasplit"}


def exchanges(record: Record) -> Iterator[Exchange]:
    prompt = "\n\n".join(filter(None, [record["instruction"], first_text(record, "input")]))
    messages = (user(prompt), assistant(first_text(record, "output")))
    yield Exchange("", first_text(record, "generator"), messages, columns={"category": first_text(record, "dataset")})

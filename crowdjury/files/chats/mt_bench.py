"""MT-Bench: FastChat's `model_answer/*.jsonl`, joined to `question.jsonl` (fastchat/llm_judge/gen_model_answer.py)."""

from collections.abc import Iterator, Mapping

from crowdjury.errors import InputError
from crowdjury.files.chats.messages import ChatMessage, Exchange, assistant, user
from crowdjury.files.chats.records import Record, first_text

_FAILED_CALL = "$ERROR$"  # what FastChat stores when an API never answered


def is_answer(record: Record) -> bool:
    choices = record.get("choices")
    has_turns = isinstance(choices, list) and any(isinstance(choice, dict) and "turns" in choice for choice in choices)
    return "question_id" in record and has_turns


def is_question(record: Record) -> bool:
    return "question_id" in record and isinstance(record.get("turns"), list)


def exchanges(record: Record, questions: Mapping[str, Record]) -> Iterator[Exchange]:
    """Yield an exchange for each turn of each choice. Turn 2 of question 81 is the item "81-2"."""
    number = str(record["question_id"])
    if number not in questions:
        raise InputError(f"question {number} is not in the file of questions. Give the one that was answered.")
    question = questions[number]
    references = question.get("reference") or []
    for choice in record["choices"]:
        messages: list[ChatMessage] = []
        for turn, (asked, answered) in enumerate(zip(question["turns"], choice["turns"], strict=False), 1):
            if answered == _FAILED_CALL:
                break
            messages += [user(_text(asked)), assistant(_text(answered))]
            yield Exchange(
                item=f"{number}-{turn}",
                system=first_text(record, "model_id"),
                messages=tuple(messages),
                reference=str(references[turn - 1]) if turn <= len(references) else "",
                columns={"question_id": number, "category": first_text(question, "category"), "turn": str(turn)},
                own_history=True,
            )


def _text(turn: str | Record) -> str:
    """Return a turn's text, which Arena-Hard wraps in an object."""
    return turn if isinstance(turn, str) else turn["content"]

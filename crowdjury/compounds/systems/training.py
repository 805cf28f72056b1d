"""Fine-tune a sequence-to-sequence model on paraphrases (Coil and Shwartz 2023, section 3.2)."""

import math
import random
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.extras import require
from crowdjury.progress import Progress

if TYPE_CHECKING:
    from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

CHECKPOINT = "checkpoint.pt"
_SECONDS_BETWEEN_CHECKPOINTS = 300
_IGNORED_BY_THE_LOSS = -100

Examples = list[tuple[str, str]]


@dataclass(frozen=True)
class Schedule:
    """How a model is trained. The defaults are the paper's."""

    learning_rate: float = 5e-5
    batch_size: int = 16
    seed: int = 0


def stopped_improving(losses: list[float]) -> bool:
    """Whether the last epoch failed to lower the validation loss."""
    return len(losses) > 1 and losses[-1] >= min(losses[:-1])


def fine_tune(
    model: "PreTrainedModel",
    tokenizer: "PreTrainedTokenizerBase",
    train: pd.DataFrame,
    dev: pd.DataFrame,
    folder: Path,
    schedule: Schedule,
    *,
    max_epochs: int,
    progress: Progress,
) -> list[float]:
    """Train on one example per paraphrase and keep the best epoch's model in `folder`.

    Returns the validation loss per token before training and after each epoch. A run continues from the checkpoint in
    `folder`; order and dropout follow from the seed and the step alone, so it ends as if it had never stopped.
    """
    torch, transformers = require("torch", extra="models"), require("transformers", extra="models")
    # As transformers' Trainer sets it up: with relative steps, Adafactor would ignore the learning rate.
    optimizer = transformers.Adafactor(
        model.parameters(), lr=schedule.learning_rate, scale_parameter=False, relative_step=False
    )
    examples, held_out = (list(zip(frame["item"], frame["reference"], strict=True)) for frame in (train, dev))

    def save(step: int) -> float:
        """Write the checkpoint, and return the time."""
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "losses": losses, "step": step}
        unfinished = folder / f"{CHECKPOINT}.part"
        torch.save(state, unfinished)
        unfinished.replace(folder / CHECKPOINT)
        return time.monotonic()

    if (folder / CHECKPOINT).exists():
        state = torch.load(folder / CHECKPOINT, map_location=model.device, weights_only=True)
        model.load_state_dict(state.pop("model"))
        optimizer.load_state_dict(state.pop("optimizer"))
        losses, first_step = state["losses"], state["step"]
    else:
        losses, first_step = [_validation_loss(model, tokenizer, held_out, schedule.batch_size, progress)], 0

    saved = time.monotonic()
    while len(losses) <= max_epochs and not stopped_improving(losses):
        epoch = len(losses)
        chance = random.Random(f"{schedule.seed}:{epoch}")
        batches = _batches(chance.sample(examples, len(examples)), schedule.batch_size)
        dropout_seeds = [chance.getrandbits(32) for _ in batches]
        model.train()
        for step in range(first_step, len(batches)):
            torch.manual_seed(dropout_seeds[step])
            model(**_encode(tokenizer, batches[step], model)).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                saved = save(step + 1)
            progress(f"Epoch {epoch}", step + 1, len(batches))
        losses.append(_validation_loss(model, tokenizer, held_out, schedule.batch_size, progress))
        if not math.isfinite(losses[-1]):
            raise InputError(f"Training diverged in epoch {epoch}. Start anew with a lower --learning-rate.")
        if epoch == 1 or not stopped_improving(losses):
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        first_step = 0
        saved = save(0)
    return losses


def _validation_loss(
    model: "PreTrainedModel",
    tokenizer: "PreTrainedTokenizerBase",
    examples: Examples,
    batch_size: int,
    progress: Progress,
) -> float:
    torch = require("torch", extra="models")
    # Order is free here, and examples of like length need the least padding.
    batches = _batches(sorted(examples, key=lambda example: len(example[1])), 4 * batch_size)
    total = tokens = 0.0
    model.eval()
    with torch.no_grad():
        for done, batch in enumerate(batches, 1):
            inputs = _encode(tokenizer, batch, model)
            counted = (inputs["labels"] != _IGNORED_BY_THE_LOSS).sum().item()
            total += model(**inputs).loss.item() * counted
            tokens += counted
            progress("Validating", done, len(batches))
    return total / tokens


def _batches(examples: Examples, size: int) -> list[Examples]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def _encode(tokenizer: "PreTrainedTokenizerBase", batch: Examples, model: "PreTrainedModel") -> "BatchEncoding":
    compounds, paraphrases = map(list, zip(*batch, strict=True))
    inputs = tokenizer(compounds, text_target=paraphrases, padding=True, truncation=True, return_tensors="pt")
    inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = _IGNORED_BY_THE_LOSS
    return inputs.to(model.device)

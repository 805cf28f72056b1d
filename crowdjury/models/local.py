"""A Hugging Face model, run on this machine."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from crowdjury.errors import InputError
from crowdjury.extras import require
from crowdjury.models.device import choose_device
from crowdjury.models.requests import ChatTurn, Decoding, Reply, RequestRefusedError, Schema

if TYPE_CHECKING:
    from llguidance import LLTokenizer
    from torch import Tensor
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

Loaded = tuple["PreTrainedModel", "PreTrainedTokenizerBase"]


def load(name: str, device: str | None, *, only_seq2seq: bool) -> Loaded:
    """Return the model and tokenizer in a folder or on the hub. Code that comes with a model is never run."""
    transformers = require("transformers", extra="models")
    device = choose_device(device)
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if only_seq2seq and not config.is_encoder_decoder:
            raise InputError(f"{name} is not a sequence-to-sequence model. Name one, such as google-t5/t5-small.")
        kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        # Most processors only emulate half precision, and T5 overflows in it.
        dtype = "float32" if device == "cpu" or config.is_encoder_decoder else "auto"
        model = kind.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        return model.to(device), transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot load the model {name!r}: {cause} Give --model a Hugging Face name or a model's folder."
        ) from error


class LocalModel:
    """A model that is loaded when a reply is first asked for. It takes one request at a time."""

    def __init__(self, name: str, device: str | None, *, only_seq2seq: bool = False) -> None:
        self._name, self._device, self._only_seq2seq = name, device, only_seq2seq

    @cached_property
    def _loaded(self) -> Loaded:
        return load(self._name, self._device, only_seq2seq=self._only_seq2seq)

    def identity(self) -> dict[str, str]:
        """Name a hub model, or fingerprint a folder's weights, which change with further training."""
        weights = sorted(path for pattern in ("*.safetensors", "*.bin") for path in Path(self._name).glob(pattern))
        if not weights:
            return {"model": self._name}
        total = hashlib.sha256()
        for path in weights:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: total)
        return {"weights_sha256": total.hexdigest()}

    def sample_lines(self, prompt: str, count: int, decoding: Decoding, seed: int) -> list[str]:
        """Return `count` continuations of plain text, each to the end of its line."""
        torch = require("torch", extra="models")
        model, tokenizer = self._loaded
        tokens = tokenizer(prompt, return_tensors="pt").input_ids.to(model.device)
        torch.manual_seed(seed)
        with torch.no_grad():
            if model.config.is_encoder_decoder:
                replies = model.generate(tokens.repeat(count, 1), **_options(decoding))
            else:
                replies = _continue(self._loaded, tokens, count, decoding)
        return tokenizer.batch_decode(replies, skip_special_tokens=True)

    def chat(self, messages: Sequence[ChatTurn], decoding: Decoding, seed: int, schema: Schema | None = None) -> Reply:
        """Answer through the model's chat template. With a `schema`, only tokens that keep to it can be drawn."""
        torch = require("torch", extra="models")
        model, tokenizer = self._loaded
        if model.config.is_encoder_decoder or not tokenizer.chat_template:
            raise InputError(
                f"{self._name} is not a chat model. Name an instruction-tuned one that has a chat template, such as "
                "HuggingFaceTB/SmolLM2-1.7B-Instruct."
            )
        tokens = _chat_tokens(tokenizer, messages).to(model.device)
        length, room = tokens.shape[1], getattr(model.config, "max_position_embeddings", None)
        if room and length >= room:
            raise RequestRefusedError(f"A prompt of {length:,} tokens is more than {self._name} can read ({room:,}).")
        options = _options(decoding)
        options["max_new_tokens"] = min(decoding.max_tokens, room - length) if room else decoding.max_tokens
        if schema is not None:
            options |= {"logits_processor": [_SchemaMask(self._vocabulary, schema, length)]}
            options["eos_token_id"] = tokenizer.eos_token_id
        torch.manual_seed(seed)
        with torch.no_grad():
            mask = tokens.new_ones(tokens.shape)
            whole = model.generate(tokens, attention_mask=mask, pad_token_id=tokenizer.eos_token_id, **options)
        new = whole[0, length:]
        cut_short = len(new) == options["max_new_tokens"] and int(new[-1]) != tokenizer.eos_token_id
        return Reply(tokenizer.decode(new, skip_special_tokens=True), length, len(new), cut_short)

    @cached_property
    def _vocabulary(self) -> "LLTokenizer":
        model, tokenizer = self._loaded
        size = max(model.get_output_embeddings().weight.shape[0], len(tokenizer))
        return require("llguidance.hf", extra="models").from_tokenizer(tokenizer, n_vocab=size)


class _SchemaMask:
    """A logits processor that rules out each token after which the reply could not follow the schema."""

    def __init__(self, vocabulary: "LLTokenizer", schema: Schema, prompt_length: int) -> None:
        matcher = require("llguidance", extra="models").LLMatcher
        # With white space left free, a small model can fill its whole reply with it.
        spacing = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
        self._matcher = matcher(vocabulary, matcher.grammar_from_json_schema(dict(schema), overrides=spacing))
        self._read = prompt_length
        if self._matcher.is_error():
            raise InputError(f"The form's schema cannot be enforced ({self._matcher.get_error()}). Pass --no-schema.")

    def __call__(self, tokens: "Tensor", scores: "Tensor") -> "Tensor":
        torch = require("torch", extra="models")
        self._matcher.consume_tokens(tokens[0, self._read :].tolist())
        self._read = tokens.shape[1]
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return scores.masked_fill(allowed[: scores.shape[1]].to(scores.device) == 0, float("-inf"))


def _chat_tokens(tokenizer: "PreTrainedTokenizerBase", messages: Sequence[ChatTurn]) -> "Tensor":
    """Return a conversation's tokens. A control token spelt within a message is broken up, so it ends no turn."""
    controls = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    turns = []
    for message in messages:
        content = message["content"]
        for control in controls:
            content = content.replace(control, f"{control[0]}\u200b{control[1:]}")
        turns.append({"role": message["role"], "content": content})
    options = {"add_generation_prompt": True, "return_tensors": "pt", "return_dict": True, "enable_thinking": False}
    try:
        return tokenizer.apply_chat_template(turns, **options)["input_ids"]
    except TemplateError:  # some templates take no system message
        joined = {"role": "user", "content": "\n\n".join(turn["content"] for turn in turns)}
        return tokenizer.apply_chat_template([joined], **options)["input_ids"]


def _options(decoding: Decoding) -> dict[str, object]:
    """Sample by top-p and temperature alone: transformers would add a top-k of 50, and the model's own settings."""
    options: dict[str, object] = {"max_new_tokens": decoding.max_tokens, "num_beams": 1, "repetition_penalty": 1.0}
    options["do_sample"] = decoding.temperature > 0
    if options["do_sample"]:
        options |= {"temperature": decoding.temperature, "top_p": decoding.top_p, "top_k": 0}
    return options


def _continue(loaded: Loaded, tokens: "Tensor", count: int, decoding: Decoding) -> "Tensor":
    """Continue a prompt `count` times to the end of the line, reading it only once."""
    model, tokenizer = loaded
    length = tokens.shape[1]
    room = getattr(model.config, "max_position_embeddings", None)
    if room and length + decoding.max_tokens > room:
        raise InputError(f"The prompt and its reply need more than the model's {room} tokens. Lower --shots.")
    read = model.base_model(tokens[:, :-1], use_cache=True).cache
    read.batch_repeat_interleave(count)
    batch = tokens.repeat(count, 1)

    def line_ended(so_far: "Tensor", _scores: "Tensor") -> "Tensor":
        ended = ["\n" in text.lstrip() for text in tokenizer.batch_decode(so_far[:, length:])]
        return so_far.new_tensor(ended).bool()

    return model.generate(
        batch,
        attention_mask=batch.new_ones(batch.shape),
        cache=read,
        stopping_criteria=[line_ended],
        pad_token_id=tokenizer.eos_token_id,
        **_options(decoding),
    )[:, length:]

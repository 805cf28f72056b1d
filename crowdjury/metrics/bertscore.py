"""BERTScore F1 (Zhang et al. 2020), equal to the bert-score package's without idf weights or rescaling."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdjury.errors import InputError
from crowdjury.extras import require
from crowdjury.metrics.interface import ItemTexts, ModelChoice
from crowdjury.models.device import choose_device
from crowdjury.progress import Progress, silent
from crowdjury.wording import counted

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_DEFAULT_MODEL = "FacebookAI/roberta-large"
# The layers that BERTScore's authors chose on WMT16, which published scores use.
_LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "roberta-large-mnli": 19,
    "distilroberta-base": 5,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
    "deberta-large-mnli": 18,
    "deberta-xlarge-mnli": 40,
}
_TOKENS_PER_BATCH = 2048
_CHARACTERS_HELD = 400_000  # about 400 MB of roberta-large's vectors
_PADDING = 1.05  # texts share a batch only if their lengths differ by less than this factor
_USUAL_LIMIT = 512


class TokenVectors(NamedTuple):
    """A text's unit vectors, one per token, and each token's share of the text's score."""

    vectors: np.ndarray
    shares: np.ndarray


class BertScore:
    """A loaded model, cut off after the layer whose vectors are compared."""

    def __init__(self, choice: ModelChoice) -> None:
        transformers = require("transformers", extra="models")
        model = choice.name or _DEFAULT_MODEL
        self._device = choose_device(choice.device)
        layer = _LAYERS.get(model.rpartition("/")[2]) if choice.layer is None else choice.layer
        if layer is None:
            raise InputError(f"BERTScore has no usual layer for {model!r}. Choose one with --layer.")
        self._tokenizer, encoder = _load(model, layer)
        self._encoder = encoder.to(self._device).eval()
        # bert-score asks these tokenizers for a leading space, a request that transformers 5 ignores in silence.
        wants_space = isinstance(self._tokenizer, transformers.RobertaTokenizer | transformers.GPT2Tokenizer)
        self._lead = " " if wants_space else ""
        stated = self._tokenizer.model_max_length  # astronomically large where the tokenizer states none
        self._limit: int = stated if stated < 10**6 else _USUAL_LIMIT
        self._cut_short = 0  # texts so far that reached the limit
        self.settings = f"f1|model:{model}|layer:{layer}|idf:no|rescale:no|transformers:{transformers.__version__}"

    def score(self, items: Sequence[ItemTexts], progress: Progress = silent) -> list[float]:
        scores: list[float] = []
        chunks = list(_chunks(items))
        done, total = 0, sum(len(_distinct_texts(chunk)) for chunk in chunks)
        for chunk in chunks:
            embedded = {}
            for text, vectors in self._embed(_distinct_texts(chunk)):
                embedded[text] = vectors
                done += 1
                progress("BERTScore, texts", done, total)
            for outputs, references in chunk:
                scores += _match([embedded[text] for text in outputs], [embedded[text] for text in references])
        return scores

    def notes(self) -> list[str]:
        if not self._cut_short:
            return []
        return [f"BERTScore read only the first {self._limit} tokens of {counted(self._cut_short, 'text')}."]

    def _embed(self, texts: list[str]) -> Iterator[tuple[str, TokenVectors]]:
        torch = require("torch", extra="models")
        spaced = [self._lead + text.strip() if text.strip() else "" for text in texts]
        ids = self._tokenizer(spaced, truncation=True, max_length=self._limit)["input_ids"]
        self._cut_short += sum(len(tokens) == self._limit for tokens in ids)
        markers = [self._tokenizer.cls_token_id, self._tokenizer.sep_token_id]
        for some in _batches(ids):
            padded = self._tokenizer.pad({"input_ids": [ids[n] for n in some]}, return_tensors="pt")
            with torch.inference_mode():
                states = self._encoder(**padded.to(self._device)).last_hidden_state
                vectors = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            for n, rows in zip(some, vectors, strict=True):
                is_word = np.array([token not in markers for token in ids[n]])
                yield texts[n], TokenVectors(rows[: len(is_word)], is_word / max(is_word.sum(), 1))


def _load(model: str, layer: int) -> tuple["PreTrainedTokenizerBase", "PreTrainedModel"]:
    torch, transformers = require("torch", extra="models"), require("transformers", extra="models")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would list every layer left unused
    try:
        config = transformers.AutoConfig.from_pretrained(model)
        tokenizer = transformers.AutoTokenizer.from_pretrained(model, padding_side="right")
        if config.is_encoder_decoder or tokenizer.cls_token is None:
            raise InputError(f"BERTScore needs an encoder such as roberta-large, which {model!r} is not.")
        if not 1 <= layer <= config.num_hidden_layers:
            raise InputError(f"{model} has no layer {layer}. Choose a --layer from 1 to {config.num_hidden_layers}.")
        config.num_hidden_layers = layer
        encoder, loading = transformers.AutoModel.from_pretrained(
            model, config=config, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model {model!r} cannot be loaded: {str(error).splitlines()[0]} "
            "Give --model a name on the Hugging Face Hub or a folder that holds one."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if absent := [key for key in loading["missing_keys"] if "pooler" not in key]:
        raise InputError(f"{model} lacks weights such as {absent[0]}, so its scores would be random. Choose another.")
    return tokenizer, encoder


def _chunks(items: Sequence[ItemTexts]) -> Iterator[Sequence[ItemTexts]]:
    """Divide items so that memory does not grow with their number."""
    start = held = 0
    for end, (outputs, references) in enumerate(items, 1):
        held += sum(map(len, [*outputs, *references]))
        if held >= _CHARACTERS_HELD or end == len(items):
            yield items[start:end]
            start, held = end, 0


def _distinct_texts(items: Sequence[ItemTexts]) -> list[str]:
    return list(dict.fromkeys(text for outputs, references in items for text in (*outputs, *references)))


def _batches(ids: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Divide texts so that almost no time goes on padding."""
    order = sorted(range(len(ids)), key=lambda n: len(ids[n]))
    for _, alike in groupby(order, key=lambda n: int(math.log(len(ids[n]), _PADDING))):
        members = list(alike)
        step = max(1, _TOKENS_PER_BATCH // len(ids[members[-1]]))
        yield from (members[start : start + step] for start in range(0, len(members), step))


def _match(outputs: list[TokenVectors], references: list[TokenVectors]) -> Iterator[float]:
    """Yield each output's F1 against its best reference, where every token is matched to the most similar one."""
    wanted = np.concatenate([reference.vectors for reference in references])
    wanted_shares = np.concatenate([reference.shares for reference in references])
    firsts = np.cumsum([0, *(len(reference.shares) for reference in references[:-1])])
    for vectors, shares in outputs:
        cosines = vectors @ wanted.T
        precision = shares @ np.maximum.reduceat(cosines, firsts, axis=1)
        recall = np.add.reduceat(cosines.max(axis=0) * wanted_shares, firsts)
        both = precision + recall
        yield float((2 * precision * recall / np.where(both == 0, 1, both)).max())

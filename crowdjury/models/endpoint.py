"""A model at an OpenAI-compatible endpoint, through the official client."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from crowdjury.errors import InputError, ServiceError
from crowdjury.extras import require
from crowdjury.models.requests import ChatTurn, Decoding, Reply, RequestRefusedError, Schema

# The client waits as long as Retry-After asks, or else from half a second up to eight: a minute in all.
_RETRIES = 10
_REMEDIES = {
    401: "Set OPENAI_API_KEY to this service's key.",
    404: "Check --model, and that --base-url ends where the API begins, usually in /v1.",
    429: "Lower --jobs, or check the account's balance.",
}


class Endpoint:
    """A model at a URL, which threads may share. Each request asks for one reply, as many servers ignore `n`."""

    def __init__(self, base_url: str, model: str, *, if_refused: str) -> None:
        """`if_refused` is the advice given when the server finds a request malformed."""
        self._openai = require("openai", extra="openai")
        self._base_url, self._model, self._if_refused = _checked(base_url), model, if_refused
        # A server of one's own needs no key, but the client insists on one.
        key = os.environ.get("OPENAI_API_KEY") or "none"
        self._client = self._openai.OpenAI(base_url=self._base_url, api_key=key, max_retries=_RETRIES)
        # Until the server has answered once, a failure more likely means a wrong address than a busy server.
        self._impatient = self._client.with_options(max_retries=4)
        self._answered = False

    def identity(self) -> dict[str, str]:
        return {"model": self._model, "base_url": self._base_url}

    def chat(self, messages: Sequence[ChatTurn], decoding: Decoding, seed: int, schema: Schema | None = None) -> Reply:
        # OpenAI's reasoning models refuse `stop` and `max_tokens`.
        options = self._options(decoding, seed) | {"max_completion_tokens": decoding.max_tokens}
        if schema is not None:
            described = {"name": "answers", "schema": schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        with self._explained():
            client = self._client if self._answered else self._impatient
            completion = client.chat.completions.create(messages=messages, **options)
            choice, usage = completion.choices[0], completion.usage
            text = choice.message.content or getattr(choice.message, "refusal", None) or ""
            if not isinstance(text, str):
                raise TypeError
            tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
            return Reply(text, *tokens, cut_short=choice.finish_reason == "length")

    def complete(self, prompt: str, decoding: Decoding, seed: int, stop: str) -> str:
        """Continue plain text, as a model without a chat template does, up to `stop`."""
        options = self._options(decoding, seed) | {"max_tokens": decoding.max_tokens, "stop": [stop]}
        with self._explained():
            client = self._client if self._answered else self._impatient
            return client.completions.create(prompt=prompt, **options).choices[0].text or ""

    def _options(self, decoding: Decoding, seed: int) -> dict[str, object]:
        return {"model": self._model, "temperature": decoding.temperature, "top_p": decoding.top_p, "seed": seed}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the client's errors into ours, which never show the key."""
        kind = ServiceError
        try:
            yield
        except self._openai.APIStatusError as error:
            key, remedy = self._client.api_key, _REMEDIES.get(error.status_code, "Try again later.")
            said = error.message.replace(key, "***") if len(key) > 8 else error.message
            if error.status_code in (400, 413, 422):
                kind, remedy = RequestRefusedError, self._if_refused
            problem = f"refused the request ({said[:500]}). {remedy}"
        except self._openai.APITimeoutError:
            problem = "took too long to answer. Lower --jobs or --max-tokens."
        except self._openai.APIConnectionError:
            problem = "cannot be reached. Check --base-url, and that the server is running."
        except (AttributeError, IndexError, TypeError, ValueError):  # the client passes on whatever a 200 holds
            problem = f"did not answer as OpenAI's API does. {_REMEDIES[404]}"
        else:
            self._answered = True
            return
        raise kind(f"{self._base_url} {problem} Replies so far are kept.")


def _checked(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The address is recorded beside the replies, so it must hold no secret.
    if not usable or parts.username or parts.password or parts.query:
        raise InputError("--base-url must look like https://api.openai.com/v1. A key goes in OPENAI_API_KEY.")
    return base_url.rstrip("/")

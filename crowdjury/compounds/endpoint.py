"""Sample from an OpenAI-compatible endpoint, through the official client."""

import os
from dataclasses import asdict
from urllib.parse import urlsplit

from crowdjury.compounds.few_shot import conversation
from crowdjury.compounds.generation import Decoding, Sampler
from crowdjury.errors import InputError, ServiceError
from crowdjury.extras import require

_REMEDIES = {
    400: "If the model takes no conversations, pass --completions; if it takes nothing else, leave that out.",
    401: "Set OPENAI_API_KEY to this service's key.",
    404: "Check --model, and that --base-url ends where the API begins, usually in /v1.",
    429: "Lower --jobs, or check the account's balance.",
}


def endpoint_sampler(base_url: str, model: str, decoding: Decoding, *, completions: bool, jobs: int) -> Sampler:
    """Ask for one reply per request, since many servers ignore or refuse `n`."""
    openai = require("openai", extra="openai")
    base_url = _checked(base_url)
    # A server of one's own needs no key, but the client insists on one.
    client = openai.OpenAI(base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none", max_retries=4)
    common = {"model": model, "temperature": decoding.temperature, "top_p": decoding.top_p}

    def ask(prompt: str, seed: int) -> str | None:
        if completions:
            limits = {"max_tokens": decoding.max_tokens, "stop": ["\nQ:"]}
            return client.completions.create(prompt=prompt, seed=seed, **limits, **common).choices[0].text
        # OpenAI's reasoning models refuse `stop` and `max_tokens`.
        reply = client.chat.completions.create(
            messages=conversation(prompt), seed=seed, max_completion_tokens=decoding.max_tokens, **common
        )
        return reply.choices[0].message.content

    def draw(prompt: str, _count: int, seed: int) -> list[str]:
        try:
            return [ask(prompt, seed) or ""]
        except openai.APIStatusError as error:
            said = error.message.replace(client.api_key, "***") if len(client.api_key) > 8 else error.message
            problem = f"refused the request ({said[:500]}). {_REMEDIES.get(error.status_code, 'Try again later.')}"
        except openai.APIConnectionError:
            problem = "cannot be reached. Check --base-url, and that the server is running."
        except (AttributeError, IndexError, TypeError, ValueError):  # the client passes on whatever a 200 holds
            problem = f"did not answer as OpenAI's API does. {_REMEDIES[404]}"
        raise ServiceError(f"{base_url} {problem} Replies so far are cached.")

    api = "completions" if completions else "chat"
    return Sampler(draw, {"model": model, "base_url": base_url, "api": api, **asdict(decoding)}, 1, jobs)


def _checked(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The address is recorded beside the outputs, so it must hold no secret.
    if not usable or parts.username or parts.password or parts.query:
        raise InputError("--base-url must look like https://api.openai.com/v1. A key goes in OPENAI_API_KEY.")
    return base_url.rstrip("/")

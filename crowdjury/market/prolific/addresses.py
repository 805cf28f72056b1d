"""Where Prolific or its stand-in is, and whether there is a token for it. This loads no HTTP client."""

import os
from urllib.parse import urlsplit

from crowdjury.errors import InputError

LIVE = "https://api.prolific.com"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def api_address() -> str:
    """Return where the API is: at Prolific, unless PROLIFIC_API_URL names a stand-in on this machine."""
    url = os.environ.get("PROLIFIC_API_URL", "").strip().rstrip("/") or LIVE
    if url != LIVE and not is_loopback(url):
        raise InputError("PROLIFIC_API_URL may only name a stand-in on this machine, such as http://127.0.0.1:8600.")
    return url


def completion_url(api: str, code: str) -> str:
    return f"{'https://app.prolific.com' if api == LIVE else api}/submissions/complete?cc={code}"


def has_token() -> bool:
    token = os.environ.get("PROLIFIC_TOKEN", "").strip()
    return bool(token) and token.isascii() and token.isprintable()

"""The operations and parameters that extend the MTurk Requester API, for the orchestrator and the market alike.

They are described once, in `data/`, in the form that botocore merges into its own model of MTurk.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botocore.session import Session

Json = dict[str, Any]
"""A request's parameters, or a reply or a part of one, by the API's own names."""

ACCOUNT_STATEMENT = "account-statement"
BRIEF_REPLIES = "brief-replies"
BULK_REVIEW = "bulk-review"
FILES = "files"
HTML_TESTS = "html-tests"
LAB_SITE = "lab-site"
LARGE_PAGES = "large-pages"
PRACTICE = "practice"
REVISED_ANSWERS = "revised-answers"
SITE_LANGUAGE = "site-language"
TEST_TRIES = "test-tries"
WORKER_LIMITS = "worker-limits"
EXTENSIONS = (
    ACCOUNT_STATEMENT,
    BRIEF_REPLIES,
    BULK_REVIEW,
    FILES,
    HTML_TESTS,
    LAB_SITE,
    LARGE_PAGES,
    PRACTICE,
    REVISED_ANSWERS,
    SITE_LANGUAGE,
    TEST_TRIES,
    WORKER_LIMITS,
)

MAX_QUESTION_BYTES = 16 * 2**20
"""The most UTF-8 bytes in a Question or Test under `large-pages`."""
MTURK_MAX_QUESTION_BYTES = 65_535
MAX_BULK_IDS = 100
"""The most HITs or assignments that one call of `bulk-review` may name."""

MODEL_PATH = Path(__file__).parent / "data"
"""The folder for botocore's data path. In the environment variable AWS_DATA_PATH it also serves the AWS CLI."""


def add_extensions(session: "Session") -> "Session":
    """Give the extensions to a botocore session's `mturk` clients, and return it. Call this before making the first."""
    paths = session.get_component("data_loader").search_paths
    if str(MODEL_PATH) not in paths:
        paths.append(str(MODEL_PATH))
    return session

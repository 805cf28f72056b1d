"""The papers' public files: where they are, whom to credit, and how to get a verified copy."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdjury.errors import InputError, ServiceError
from crowdjury.files.writing import write_bytes, write_text
from crowdjury.progress import Progress

GITHUB = "https://raw.githubusercontent.com"
_LARGEST_BYTES = 5_000_000  # ten times the largest file


@dataclass(frozen=True)
class Origin:
    """A folder of a GitHub repository at one commit, and whom to credit for its files."""

    repository: str
    commit: str
    folder: str
    credit: str


@dataclass(frozen=True)
class PublicFile:
    name: str  # as we save it
    origin: Origin
    sha256: str

    @property
    def address(self) -> str:
        """The file's place below the download host."""
        origin = self.origin
        return f"{origin.repository}/{origin.commit}/{origin.folder}/{self.name.removeprefix('semeval2013_')}"


_SEMEVAL = Origin(
    "vered1986/panic",
    "9f7556eab0daf98698dba6f4b13b4668b45ba928",
    "paraphrasing/data/semeval_2013",
    "SemEval-2013 Task 4: Hendrickx et al. 2013 and their crowd workers.",
)
_REVISED = Origin(
    "jordancoil/noun-compound-interpretation",
    "f5b27b4cfa649482e3db2fdc4b36fe79dc6d53a8",
    "data",
    "The revised set and the novel compounds: Coil and Shwartz 2023. They state no licence, so do not redistribute.",
)
SOURCES = (
    PublicFile(
        "semeval2013_train_gold.txt", _SEMEVAL, "aa7c0e8bade1d4b8059a08d0138edfb4262f47886832a7f743a35763f7a77e53"
    ),
    PublicFile(
        "semeval2013_test_gold.txt", _SEMEVAL, "b563bf3d6483e81404724716cbb263abf7ba1d20c845bebb163d6a2ca90523aa"
    ),
    PublicFile("train_gold.csv", _REVISED, "cd04ddc307872aa3e023f66e0d116860799c2089dcda0bf2546fa905e2d75c0b"),
    PublicFile("valid_df.csv", _REVISED, "3aa7a216ba5be85b238caa24fb54519ed2f8dd3cfa1fd6ec42299698395236a2"),
    PublicFile("test_df.csv", _REVISED, "1d5aa2aa11489837c7d431bddc7d4562679fcab850e42fb41e53bc554f41a0e1"),
    PublicFile("test_gold.csv", _REVISED, "9855a42ade0ac6e910e79127212ec75fed9cbd394cada29310a2d7aaef30120d"),
    PublicFile("NCC_set.csv", _REVISED, "446172e53394e146694fc6f4ec4a979ddbbdc21c5dc7f3257dc2efe03bca9bc8"),
)


def fetch(sources: Sequence[PublicFile], folder: Path, location: str, progress: Progress) -> list[str]:
    """Put verified copies in `folder`, from a host laid out as GitHub's or from a local folder.

    Returns the names of the files that were not there yet. A file with other content is never overwritten.
    """
    write_text(folder / "CREDITS.txt", credits(sources) + "\n")
    new = []
    for done, source in enumerate(sources, 1):
        target = folder / source.name
        if target.exists():
            _verified(target.read_bytes(), source, target, "Move it away, or fetch into another folder.")
        else:
            write_bytes(target, _obtain(source, location))
            new.append(source.name)
        progress("Fetching", done, len(sources))
    return new


def credits(sources: Sequence[PublicFile]) -> str:
    """Who made the files and where the copies come from."""
    return "\n".join(
        f"{origin.credit}\n  {', '.join(source.name for source in sources if source.origin == origin)}\n"
        f"  https://github.com/{origin.repository}/tree/{origin.commit}/{origin.folder}"
        for origin in dict.fromkeys(source.origin for source in sources)
    )


def _obtain(source: PublicFile, location: str) -> bytes:
    if location.startswith(("http://", "https://")):
        url = f"{location.rstrip('/')}/{source.address}"
        return _verified(_download(url), source, url, "Try again, or name another place with --from.")
    path = Path(location, source.name)
    if not path.is_file():
        raise InputError(f"{path} does not exist. --from takes a URL, or a folder that holds {source.name}.")
    return _verified(path.read_bytes(), source, path, "Use an unchanged copy; a new line ending is a change too.")


def _download(url: str) -> bytes:
    import httpx  # slow to import, and most commands download nothing

    content = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as reply:
            for chunk in reply.raise_for_status().iter_bytes():
                content += chunk
                if len(content) > _LARGEST_BYTES:
                    break  # the checksum refuses it
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
        raise ServiceError(f"Cannot download {url}: {cause}. Try again, or pass --from FOLDER with copies.") from error
    return bytes(content)


def _verified(content: bytes, source: PublicFile, place: object, remedy: str) -> bytes:
    found = hashlib.sha256(content).hexdigest()
    if found != source.sha256:
        raise InputError(f"{place} is not the published file: its SHA-256 is {found}, not {source.sha256}. {remedy}")
    return content

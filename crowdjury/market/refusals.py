"""Why the market refuses something, in MTurk's terms."""

from crowdjury.errors import CrowdjuryError


class Refusal(CrowdjuryError):
    """A request that breaks one of the market's rules. `code` is the last part of MTurk's `TurkErrorCode`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Invalid(CrowdjuryError):
    """A parameter that the API cannot take: MTurk's `ParameterValidationError`."""


class Denied(CrowdjuryError):
    """A request that ends in an HTTP error status. `kind` is AWS's name for the reason, or a page's title."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


def unsupported(what: str, instead: str) -> Refusal:
    return Refusal("NotSupported", f"{what} is not supported by this market. {instead}")

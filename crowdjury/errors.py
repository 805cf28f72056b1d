"""The errors that users see. Each message says what is wrong, where, and what to do."""


class CrowdjuryError(Exception):
    """A fault that the user can mend. The command line prints it without a traceback."""


class InputError(CrowdjuryError):
    """A file, option or argument cannot be used as it is."""


class StudyError(CrowdjuryError):
    """A study cannot go on as designed."""


class ServiceError(CrowdjuryError):
    """A market, recruiter, database or other service refused a call or cannot be reached."""


class MissingExtraError(CrowdjuryError):
    """An optional dependency is not installed."""

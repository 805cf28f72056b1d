"""Where a neural model runs."""

from crowdjury.errors import InputError
from crowdjury.extras import require


def choose_device(asked: str | None = None) -> str:
    """Return the PyTorch device asked for, or else a GPU where there is one and the CPU where there is not."""
    torch = require("torch", extra="models")
    if asked is None:
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=asked).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # PyTorch raises each, depending on the device
        raise InputError(
            f"The device {asked!r} cannot be used: {str(error).splitlines()[0]}. "
            "Name cpu, cuda, cuda:N or mps, or leave --device out."
        ) from error
    return asked

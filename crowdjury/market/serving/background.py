"""The background process of an embedded market: python -m crowdjury.market.serving.background FOLDER PORT."""

import gc
import sys
from pathlib import Path


def main(folder: Path, port: int) -> None:
    gc.disable()  # the command that started us is waiting, and collecting during imports takes a sixth of that time
    from crowdjury.errors import CrowdjuryError
    from crowdjury.market import embedded, server

    gc.freeze()
    gc.enable()
    server.start_logging(folder / "market.log")
    try:
        embedded.serve(folder, port)
    except CrowdjuryError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))

"""The private folder beside a study file, for what crowdjury keeps and the user does not edit."""

from pathlib import Path

STATE_FOLDER = ".crowdjury"


def make_state_folder(folder: Path) -> Path:
    state = folder / STATE_FOLDER
    if not state.is_dir():
        state.mkdir(mode=0o700, exist_ok=True)
        (state / ".gitignore").write_text("# Workers' ids and the market's keys live here.\n*\n")
    return state

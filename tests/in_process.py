"""Running a command in this process, which saves a second of imports where a new one would show nothing more."""

from contextlib import chdir

from typer.testing import CliRunner

from crowdjury.cli.main import app


def command(*arguments, cwd="."):
    """Run a command that must succeed. The result has its `stdout` and `stderr`."""
    with chdir(cwd):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done

"""The headings under which `--help` lists the commands, by the job that they serve."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from typer.core import TyperGroup

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

_UNSORTED = "Other commands"


class SectionedGroup(TyperGroup):
    """Lists its commands in sections. Typer's own panels need Rich, whose import would double the time to start."""

    sections: ClassVar[Mapping[str, Sequence[str]]]

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        listed = {name for names in self.sections.values() for name in names}
        others = [name for name in self.commands if name not in listed]
        width = max(map(len, self.commands))
        for heading, names in {**self.sections, _UNSORTED: others}.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


class MainCommands(SectionedGroup):
    sections: ClassVar = {
        "Prepare a study": ("demo", "init", "preview", "plan", "catalogue"),
        "Collect judgements": ("run", "lab", "judge", "add", "publish", "poll", "stop"),
        "Watch over a study and its people": ("status", "dashboard", "review", "top-up", "erase", "backup", "restore"),
        "Get results": ("report", "export"),
        "Analyse files from elsewhere": ("analyze", "inspect", "score", "overlap"),
        "Groups of further commands": ("market", "compounds"),
    }


class MarketCommands(SectionedGroup):
    sections: ClassVar = {
        "Serve a market": ("serve", "start", "stop", "status", "backup", "accept-loss"),
        "Admit requesters": ("key", "keys", "fund", "revoke"),
        "Find and pay workers": ("invite", "invites", "reinvite", "recruit", "payouts", "erase"),
        "Run a batch, as on MTurk's requester site": ("batch", "results", "review", "cancel"),
    }


class CompoundsCommands(SectionedGroup):
    sections: ClassVar = {
        "Get the papers' data and tables": ("fetch", "stats", "examples"),
        "Run the papers' systems": ("train", "t5", "few-shot", "melodi"),
        "Make a data set": ("revise", "mine", "finish"),
    }

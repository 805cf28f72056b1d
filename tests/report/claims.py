"""Checks each figure in a study's methods text against its exported tables, which are read with pandas alone."""

import json
import re

import pandas as pd
import pytest

import crowdjury
from crowdjury.analysis.report.prose import document
from crowdjury.analysis.report.prose.checklists import acl_section_d, datasheet
from crowdjury.analysis.report.prose.sentences import methods

NUMBER, MONEY = r"(\d[\d,]*)", r"\$([\d,]+\.\d\d)"


class Claims:
    """`text` is the methods paragraph, `answers` both checklists by number, and `cost` the cost table by row."""

    def __init__(self, folder):
        self.status, self.report = crowdjury.status(folder), crowdjury.report(folder)
        (evaluation,) = self.report.evaluations
        self.text, sheets = methods(evaluation), (acl_section_d(evaluation), datasheet(evaluation))
        self.answers = {number: answer for sheet in sheets for number, _, answer in sheet.rows}
        self.cost = {name: value for sheet in self.report.details if sheet.key == "cost" for name, value in sheet.rows}
        self._export = crowdjury.export(folder)[0].parent
        assert document.markdown(crowdjury.analyze(self._export)) == document.markdown(self.report)

        self.workers, self.responses, votes = self.table("workers"), self.table("responses"), self.table("votes")
        questions = json.loads((self._export / "bundle.json").read_bytes())["questions"]
        self.answered = votes[~votes["excluded"]].reindex(columns=votes.columns.union(["criterion"]), fill_value="")
        self.votes = self.answered[
            self.answered["criterion"].isin([q["name"] for q in questions if q["scale"] != "text"])
        ]
        self._check_votes()
        self._check_sample()
        self._check_workers()
        self._check_pages()
        if self.cost:
            self._check_pay()

    def table(self, name):
        return pd.read_csv(self._export / f"{name}.csv")

    def figures(self, pattern, text=None):
        """Return the numbers that the pattern's groups match, with money in cents and 0 for a group that is absent."""
        found = re.search(pattern, self.text if text is None else text)
        assert found, f"{pattern} is not in: {self.text if text is None else text}"
        return [int(re.sub("[,.]", "", figure or "0")) for figure in found.groups()]

    def _check_votes(self):
        votes, workers = self.figures(f"We count {NUMBER} votes, cast by {NUMBER} worker")
        assert votes == len(self.votes) == self.status.votes == self.report.summary()["votes"]
        assert workers == self.votes["worker"].nunique() == int(self.answers["3.2.1"])
        answers = len(self.votes.drop_duplicates(["unit", "criterion", "worker"]))
        assert ("credited to each occurrence" in self.text) == (answers < votes)
        if answers < votes:
            assert self.figures(f"come from {NUMBER} answers") == [answers]
        each = self.votes.drop_duplicates(["unit", "criterion", "worker"]).groupby(["criterion", "unit"]).size()
        if self.votes["criterion"].nunique() == 1:
            least, most = self.figures(rf": {NUMBER}(?: to {NUMBER} \(mean [\d.]+\))? for each")
            assert (least, most or least) == (each.min(), each.max())

    def _check_sample(self):
        outputs, items = self.figures(f"Workers judged {NUMBER} outputs .*? for {NUMBER} item")
        judged = self.answered.dropna(subset="system").drop_duplicates(["item", "system", "output"])
        assert (outputs, items) == (len(judged), self.answered["item"].nunique())
        counts = judged["system"].value_counts()
        if counts.nunique() == 1:
            assert self.answers["3.1.1"] == str(counts.iloc[0])
        else:
            assert all(f"{system}: {count}" in self.answers["3.1.1"] for system, count in counts.items())

    def _check_workers(self):
        everyone, fates = re.search(r"In all, (\d+) workers? took part, of whom ([^.]*)", self.text).groups()
        others = [int(count) for count in re.findall(r"(\d+) (?:was|were|withdrew|only|cast)", fates)]
        assert int(everyone) == (self.workers["pages"] > 0).sum() == self.status.workers
        assert int(everyone) == self.votes["worker"].nunique() + sum(others)
        excluded = sum(int(count) for count in re.findall(r"(\d+) (?:was excluded|were excluded|withdrew)", fates))
        assert excluded == self.workers["excluded"].sum() == self.status.excluded

    def _check_pages(self):
        judging = self.responses[
            self.responses["page"].isin(self.responses["page"][self.responses["unit"].isin(self.votes["unit"])])
        ]
        items = judging[judging["role"] != "check"].groupby("page")["item"].nunique()
        checks = judging["unit"].where(judging["role"] == "check").groupby(judging["page"]).nunique()
        pattern = f"A page was about {NUMBER}(?: to {NUMBER})? items?(?:, and (?:{NUMBER} to )?{NUMBER} hidden)?"
        least, most, _, most_checks = self.figures(pattern, self.answers["3.3.4"])
        assert (least, most or least, most_checks) == (items.min(), items.max(), checks.max())

    def _check_pay(self):
        total, fees = self.figures(f"The study cost {MONEY}(?: in play money)?(?:, of which {MONEY} was fees)?")
        paid, without_work = self.workers["paid"].sum(), 0
        if "by the sitting" in self.text:
            (without_work,) = self.figures(MONEY, self.cost["Of the total, to people who submitted no page"])
            assert self.figures(f"earned {MONEY}") == [paid + without_work]
            assert self.figures(MONEY, self.cost["Fees and VAT"]) == [fees]
        else:
            (wage,) = self.figures(f"The measured wage was {MONEY} an hour")
            assert wage == pytest.approx(paid * 3600 / self.workers["seconds"].sum(), abs=0.5)
            rewards, bonuses = (self.figures(MONEY, self.cost[row])[0] for row in ("Rewards", "Bonuses"))
            assert rewards + bonuses == paid
        assert total == paid + without_work + fees == self.status.spent.cents
        assert (fees, self.figures(MONEY, self.cost["Total (cap)"])) == (self.status.fees.cents, [total])
        assert self.figures(NUMBER, self.cost["Assignments (rejected)"]) == [self.workers["pages"].sum()]

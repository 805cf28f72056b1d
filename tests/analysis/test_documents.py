"""Ratings of a few documents, by workers who each saw one system's."""

import numpy as np
import pandas as pd

import crowdjury


def ratings(worker_of):
    """Four documents with the same mean, whose segments differ widely."""
    rng = np.random.default_rng(0)
    rows = [
        (f"{document}.{n}", f"d{document}", system, worker_of(document, system), mean + sign * (30 - 10 * gap) + noise)
        for document in range(4)
        for n, sign in enumerate([1, -1] * 3)
        for gap, (system, mean) in enumerate([("a", 60), ("b", 50)])
        for noise in rng.integers(-1, 2, 1)
    ]
    return pd.DataFrame(rows, columns=["item", "document", "system", "worker", "label"])


def test_the_interval_for_new_documents_is_never_narrower_than_that_for_these():
    report = crowdjury.analyze(ratings(lambda document, system: "ann"), scale="rating")
    for table in (report.systems, report.comparisons):
        assert (table["new_documents_low"] <= table["low"]).all()
        assert (table["new_documents_high"] >= table["high"]).all()
    assert (report.comparisons["new_documents_p"] >= report.comparisons["p"]).all()


def test_there_is_no_z_where_each_worker_saw_one_system():
    assert "z" in crowdjury.analyze(ratings(lambda document, system: f"w{document}"), scale="rating").systems
    report = crowdjury.analyze(ratings(lambda document, system: f"w{document}{system}"), scale="rating")
    assert "z" not in report.systems
    assert "there is no z" in str(report)

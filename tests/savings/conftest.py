from tests.study.conftest import lab, poor_lab

__all__ = ["lab", "poor_lab"]

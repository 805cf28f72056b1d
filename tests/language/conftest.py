from tests.market.conftest import site
from tests.study.conftest import folder, lab, poor_lab

__all__ = ["folder", "lab", "poor_lab", "site"]

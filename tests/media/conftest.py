from tests.study.conftest import folder, lab, poor_lab  # noqa: F401

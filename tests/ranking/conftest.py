from tests.judges.conftest import server
from tests.pages.conftest import contexts, item, render, screens, show
from tests.study.conftest import lab, poor_lab

__all__ = ["contexts", "item", "lab", "poor_lab", "render", "screens", "server", "show"]

from tests.judges.conftest import server
from tests.pages.conftest import contexts, item, render, screens, show
from tests.study.conftest import folder, lab, poor_lab

__all__ = ["contexts", "folder", "item", "lab", "poor_lab", "render", "screens", "server", "show"]

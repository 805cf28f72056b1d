"""The report's prose: the methods paragraph and the checklists that a paper needs."""

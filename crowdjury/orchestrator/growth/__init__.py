"""Adding systems and items to a run, and judging earlier outputs again to measure drift."""

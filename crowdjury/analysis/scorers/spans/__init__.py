"""Error spans: their scorer, their tables, and agreement on them."""

"""Changes to a study that has begun: added systems and items, and edits to its design."""

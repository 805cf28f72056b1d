"""The HIT pages and their renderer."""

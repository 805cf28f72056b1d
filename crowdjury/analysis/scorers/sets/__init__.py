"""Scorers of answers about three or more outputs at once: rankings and best-worst choices."""

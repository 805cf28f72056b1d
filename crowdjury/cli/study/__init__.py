"""The commands that work on a study's folder."""

"""Presets: named forms with their wording and defaults, which `task` chooses from."""

"""Prolific as a recruiter: it brings people to the worker site for paid sittings."""

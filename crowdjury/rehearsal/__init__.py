"""Simulated people who work through the worker site."""

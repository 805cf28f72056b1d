"""Kept for benchmarks/measuring.py."""

from benchmarks.market_crowd import market_process as market_process

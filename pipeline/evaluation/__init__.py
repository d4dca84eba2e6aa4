"""Backtests, tuning and the baseline systems."""

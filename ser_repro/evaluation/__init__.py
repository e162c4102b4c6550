"""Splits, metrics, intervals and verdicts."""

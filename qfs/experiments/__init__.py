"""Whole experiments: config files, tables, runs, comparisons and their reports."""

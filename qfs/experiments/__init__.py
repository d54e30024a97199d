"""Whole experiments, from a config or a table to a folder of results.

``config`` describes one, ``data`` gives its rows, and ``run``, ``compare`` and ``predict`` carry it
out. ``report`` and ``plots`` show the outcome, and ``files`` writes it.
"""

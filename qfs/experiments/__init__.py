"""Whole experiments, from a config or a table to a folder of results.

``config`` describes one, and ``data`` gives its rows, or ``anomalies`` for a one-class model.
``run`` fits and tests a model for ``run_results`` and ``compare``, and ``predict`` applies a saved
one. ``report`` and ``plots`` show the outcome, and ``files`` writes it.
"""

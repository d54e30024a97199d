"""Self-contained HTML reports.

``page`` renders one from parts, ``sections`` has the parts that reports share, and ``for_run`` and
``for_advantage`` arrange them. A comparison's report is in ``qfs.experiments.compare``.
"""

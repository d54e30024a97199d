"""Studies of models and data. They return data and write no files.

``planning`` prices an experiment, ``advantage`` asks whether a quantum kernel could win, and
``bounds`` says how far a fitted classifier can be trusted.
"""

"""Models on a quantum kernel.

``model`` is the fit that they share, and ``qsvc`` and ``regressors`` are its solvers. ``nystroem``
approximates by landmarks, and ``training`` fits a kernel's own weights.
"""

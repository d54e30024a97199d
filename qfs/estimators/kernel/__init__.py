"""Models on a quantum kernel.

``model`` is the fit that they share, and ``qsvc``, ``regressors`` and ``one_class`` are its
solvers. ``nystroem`` approximates by landmarks, and ``training`` fits a kernel's own weights.
"""

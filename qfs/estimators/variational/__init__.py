"""Explicit models: a trained circuit follows the feature map, and an observable is measured.

``model`` is the fit that ``vqc`` and ``vqr`` share. An ``architecture`` joins a feature map, an
``ansatz`` and one of the ``observables``. The ``head`` takes its measured means to one of the
``losses``, which is the ``objective`` that ``training`` lowers until ``stopping`` says enough.
"""

"""Quantum features for classical models.

``scaler`` gives any kernel method its angles. ``measuring`` turns rows into Pauli means, which
``transformer`` hands to scikit-learn, and ``models`` to one of the named ``learners``.
"""

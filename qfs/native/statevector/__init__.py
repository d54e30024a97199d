"""The state-vector engine.

``program`` compiles fused gates into tables, ``evolution`` runs those, and ``evaluator`` measures
the states. ``overlaps`` multiplies states into a Gram matrix, and ``adjoint`` gives gradients.
"""

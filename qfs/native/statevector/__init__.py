"""The state-vector engine.

``program`` compiles fused gates into tables, ``evolution`` runs those, and ``evaluator`` measures
the states. ``overlaps`` holds states in blocks, which ``inner_products`` multiplies into a Gram
matrix. ``factors`` compares product states, and ``adjoint`` gives gradients.
"""

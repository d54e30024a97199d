"""The engine for noise: density matrices.

``backend`` is what ``native`` becomes when it is given noise, and ``imitation`` when that is a
device. ``program`` compiles gates and their channels, ``evolution`` runs the result, and ``pairs``
gets every pair's mean from single rows.
"""

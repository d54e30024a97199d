"""The built-in simulator.

``backend`` answers batches, and ``planner`` chooses the cheapest engine for each: ``statevector``
or ``mps``, on the whole circuit or on one of its light ``cones``. Both read the gates as ``fusion``
gives them, after any change of ``bases``, and the measurements as ``observables`` does. ``density``
simulates noise, ``jit`` compiles the engines' inner loops, and ``reference`` is the plain simulator
that they are all checked against.
"""

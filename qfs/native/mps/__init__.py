"""The engine for wide circuits: matrix product states (MPS).

``layout`` puts the gates on a line of sites. ``states`` builds exact tensors from that, and
``truncation`` approximate ones. ``evaluator`` measures them, and ``overlaps`` compares them by the
multiplications that ``contraction`` lists. ``compression`` and ``counting`` serve the tensors of
noisy circuits too.
"""

"""The engine for wide circuits: matrix product states (MPS).

``layout`` puts the gates on a line of sites. ``states`` builds exact tensors from that, and
``truncation`` compressed ones. ``evaluator`` measures them. ``overlaps`` compares exact or small
ones by the multiplications that ``contraction`` lists, and ``dense_overlaps`` any others.
``compression``, which ``pivoting`` speeds up, and ``counting`` serve noisy circuits' tensors too.
"""

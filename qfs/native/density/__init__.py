"""The engines for noise, which all hold operators as Pauli coefficients.

``backend`` is what ``native`` becomes when it is given noise, and ``imitation`` when that is a
device. ``steps`` turns gates and their channels into linear maps, and ``methods`` chooses by cost
how pair circuits run. ``twirling`` averages the channels of twirled copies.

- Density matrices: ``program`` tabulates the steps, ``evolution`` runs them, and ``pairs`` gets
  every pair's mean from single rows.
- Light cones, for single circuits of any width: ``cones``, in the order of ``sweeps`` or along
  the line with ``sideways``.
- Tensor networks, for pair circuits of any width: ``tensors`` builds them, and ``tensor_pairs``
  compares them in the tiles of ``tiling``.
"""

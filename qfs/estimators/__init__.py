"""The estimators, in ``kernel``, ``variational`` and ``features``, and what they share.

``base`` is their interface, which gives a ``workload`` before a fit and a ``summary`` after it.
``inputs`` checks the data, ``preparation`` turns columns into angles, and ``prepared`` chooses how,
or ``bandwidth`` where there are no labels. ``voting``, ``hyperplanes`` and ``certainty`` serve
classifiers, and ``optimizers`` all training. ``saving`` and ``completeness`` write and check files.
"""

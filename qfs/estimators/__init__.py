"""The scikit-learn estimators, in ``kernel`` and ``variational``, and what they share.

``base`` is their interface, which gives a ``workload`` before a fit and a ``summary`` after it.
``inputs`` checks the data, ``preparation`` turns columns into angles, and ``prepared`` chooses how.
``voting``, ``hyperplanes`` and ``certainty`` serve classifiers, and ``optimizers`` all training.
``saving`` and ``completeness`` write and check saved files.
"""

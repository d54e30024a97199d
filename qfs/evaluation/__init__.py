"""How any model is judged, written once for the estimators, the experiments and the studies.

``targets`` guesses the task and checks the target, ``rows`` checks arrays, ``splits`` finds the
independent units and chooses test rows, and ``folds`` samples and cross-validates. ``scoring``
applies any scorer to a model's answers. ``judge`` turns that into ``scores`` with ``intervals``,
names a model's flaws and the winner, and ``baselines`` has the classical models.
"""

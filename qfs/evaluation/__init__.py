"""How any model is judged, written once for the estimators, the experiments and the studies.

``targets`` guesses the task and checks the target, ``splits`` chooses test rows, ``folds`` samples
and cross-validates, ``scores`` has the scores, intervals and paired tests, and ``baselines`` the
classical models that a score is set beside.
"""

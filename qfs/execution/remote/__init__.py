"""The life of a job on a remote or paid device.

``runner`` reserves a run's jobs and reads their results, ``waiting`` sends and polls them in turn,
and ``tracking`` takes each through its states, so that a crash loses and repeats nothing.
``answers`` examines what comes back.
"""

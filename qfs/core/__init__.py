"""What every layer shares. Nothing here knows of circuits.

``component`` has checked settings, ``validation`` their messages, and ``docstrings`` shares their
descriptions. Plugins offer components through the ``hooks``, the ``registry`` finds them, and
``isolation`` imports their SDKs.
``archive`` is the saved-file format, ``digest`` and ``contents`` name things by their content, and
``secrets`` keeps credentials out. ``display`` shows objects as text and HTML, with ``markup`` and
``pictures``, and ``bars`` shows ``progress``. The rest serve files, locks, memory, threads and a
user's Dask objects.
"""

"""Where a free backend's chunks run: in this process (``local``) or on Dask (``cluster``).

``scheduler`` connects to Dask, and ``workers`` watches for its workers.
"""

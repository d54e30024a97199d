"""Where a free backend's chunks run: in this process (``local``) or on Dask (``cluster``)."""

def backends() -> None:
    """List."""

"""What every layer shares: components, hooks, the registry, errors and the saved-file format."""

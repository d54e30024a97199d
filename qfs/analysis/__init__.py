"""Studies of models and data. They return data and write no files."""

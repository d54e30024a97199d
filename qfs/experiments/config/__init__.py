"""Config files.

``schema`` says what one may hold, ``loading`` reads one and applies the changes from the command
line, ``grid`` turns a grid into cells, and ``yaml_files`` reads and writes the YAML.
"""

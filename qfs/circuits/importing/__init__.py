"""What the readers of OpenQASM and of the SDKs' circuits share, in the order of their work.

``library`` defines the gates that others name, ``modifiers`` applies controls, inverses and powers,
``builder`` collects the gates, and ``parameters`` sorts their inputs into features and weights.
"""

"""Self-contained HTML reports, built from sections."""

from qfs.experiments.report.page import Figure, Section, Tile, draw, render_page

__all__ = ["Figure", "Section", "Tile", "draw", "render_page"]

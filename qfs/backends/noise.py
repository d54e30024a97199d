"""The noise mapping of a backend's settings."""

from typing import Annotated

from pydantic import Field

from qfs.core.component import Settings

Probability = Annotated[float, Field(ge=0, le=1)]


class NoiseModel(Settings):
    """Gate and readout noise that means the same on every simulator."""

    depolarizing_1q: Probability = 0.0
    depolarizing_2q: Probability = 0.0
    amplitude_damping: Probability = 0.0
    phase_damping: Probability = 0.0
    readout: tuple[Probability, Probability] = (0.0, 0.0)

"""Checks that shots are independent draws, and that seeds govern them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import chi2, norm

from qfs.circuits import Batch, Circuit, Samples, Slot, gate
from qfs.testing.tester import FALSE_ALARM, Mismatch, NotApplicable, Tester


def _coins(tester: Tester, n_rows: int, n_shots: int = 100) -> Iterator[Batch]:
    """Equal rows of a fair coin, once for each way to sample."""
    if not tester.claims.sampled:
        raise NotApplicable("it takes no shots")
    circuit = Circuit(1, [gate("ry", 0, Slot(0))])
    values, shots = np.full((n_rows, 1), np.pi / 2), min(n_shots, tester.shots)
    for measurement, takes_shots in tester.routes([0]):
        if takes_shots:
            yield Batch(circuit, values, measurement, shots, tester.seed)


def shot_statistics(tester: Tester) -> None:
    """Equal rows scatter as independent shots do, and any reported variance says so."""
    for batch in _coins(tester, 200):
        assert batch.shots is not None
        result, kind = tester.executor.run([batch])[0], batch.measurement.kind
        is_samples = isinstance(batch.measurement, Samples)
        if is_samples and result.values.max() > 1:
            raise Mismatch(f"Samples must be the bits 0 and 1, but hold {result.values.max()}.")
        heads = result.values.mean(axis=(1, 2)) if is_samples else result.values[:, 1]
        variance = heads.mean() * (1 - heads.mean()) / batch.shots
        freedom = len(batch) - 1
        low, high = chi2.ppf([FALSE_ALARM, 1 - FALSE_ALARM], freedom) / freedom * variance
        if not low < heads.var(ddof=1) < high:
            raise Mismatch(
                f"By {kind}, {len(batch)} fair coins of {batch.shots} shots scatter by "
                f"{heads.std(ddof=1):.3f}, not {variance**0.5:.3f}. Seed once for a batch, not "
                "for each row, and draw every shot afresh."
            )
        if not is_samples:
            reported = np.nan if result.variances is None else result.variances[:, 1].mean()
            if not 0.7 * variance < reported < 1.4 * variance:
                raise Mismatch(f"It reports the variance {reported:.2g}, not {variance:.2g}.")


def shot_order(tester: Tester) -> None:
    """Samples come in a random order, so that any part of them is a fair sample too."""
    batch = next(_coins(tester, 10))
    bits = tester.measure(batch)[:, :, 0]
    changes, heads = bits[:, 1:] != bits[:, :-1], bits.mean()
    expected = 2 * heads * (1 - heads)
    allowed = norm.isf(FALSE_ALARM) * 0.6 * changes.size**0.5
    if abs(changes.sum() - expected * changes.size) > allowed:
        raise Mismatch(
            f"Neighbouring shots differ in {changes.mean():.0%} of cases, not {expected:.0%}. "
            "Shuffle shots that are made from counts."
        )


def seeds(tester: Tester) -> None:
    """One seed repeats its shots exactly. Another seed, or none, draws new ones."""
    if tester.seed is None:
        raise NotApplicable("it claims no seed")
    for batch in _coins(tester, 40):
        kind = batch.measurement.kind

        def drawn(seed: int | None, batch: Batch = batch) -> np.ndarray:
            return tester.measure(replace(batch, seed=seed))

        first = drawn(tester.seed)
        if np.array_equal(first, drawn(tester.seed + 1)):
            raise Mismatch(f"By {kind}, two seeds gave the same shots. Use batch.seed.")
        if not np.array_equal(first, drawn(tester.seed)):
            raise Mismatch(
                f"By {kind}, one seed gave different shots. Use batch.seed, or claim seeded=False."
            )
        # The journal answers a remote backend's repeated work without running it.
        if not tester.claims.remote and np.array_equal(drawn(None), drawn(None)):
            raise Mismatch(f"By {kind}, two runs without a seed gave the same shots.")

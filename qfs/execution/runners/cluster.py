"""Runs chunks on the workers of a Dask scheduler. Each carries its seed, so any worker will do."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from qfs.circuits import AnyBatch, Measurement, Result
from qfs.core.errors import BackendError, InputError, PluginError
from qfs.execution.chunks import Chunk
from qfs.execution.opening import opened
from qfs.execution.runners.local import answer_locally
from qfs.execution.settings import BackendSettings

# Several chunks for each thread even out the workers' speeds, and hide the trips between them.
CHUNKS_FOR_A_THREAD = 4
WATCH_SECONDS = 5.0

Item = TypeVar("Item")


def _scheduler() -> Any:
    from qfs.execution.runners import scheduler  # it imports Dask

    return scheduler


class ClusterRunner:
    def __init__(self, settings: BackendSettings) -> None:
        self.address = str(settings.scheduler)
        # Workers open the device by name. Mitigation is already in the chunks.
        self.device = {"name": settings.name, "noise": settings.noise, "options": settings.options}

    @property
    def client(self) -> Any:
        return _scheduler().client_for(self.address)

    @cached_property
    def shares(self) -> int:
        return CHUNKS_FOR_A_THREAD * _scheduler().worker_threads(self.client)

    def start(self, chunk: Chunk) -> Any:
        """A future for the chunk's result, which stays on the worker until it is asked for."""
        return self.client.submit(
            _answer, self.device, chunk.batch(), chunk.source.measurement, pure=False
        )

    def run(self, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Result]]:
        return self.completed(chunks, self.start)

    def completed(
        self, items: Iterable[Item], start: Callable[[Item], Any]
    ) -> Iterator[tuple[Item, Any]]:
        """Each item with its future's result. Few are under way at once, to bound the memory."""
        from distributed import KilledWorker, as_completed

        client, waiting = self.client, iter(items)
        running: dict[Any, Item] = {}
        finished = as_completed(loop=client.loop)

        def launch(count: int) -> None:
            for item in islice(waiting, count):
                future = start(item)
                running[future] = item
                finished.add(future)

        try:
            launch(self.shares)
            with _while_workers_last(client, running):
                for future in finished:
                    result = future.result()
                    launch(1)
                    yield running.pop(future), result
        except KilledWorker as error:
            raise BackendError(
                "One job killed several Dask workers in turn, most likely for want of memory. "
                "Give the workers more, or use fewer qubits."
            ) from error
        except (CancelledError, OSError) as error:
            raise BackendError(
                f"The Dask scheduler at {self.address} dropped the work. Check that it is still "
                "running, and run again."
            ) from error
        finally:
            for future in running:
                future.release()


@contextmanager
def _while_workers_last(client: Any, futures: Iterable[Any]) -> Iterator[None]:
    """Dask itself would wait for ever once the last worker is gone."""
    over = threading.Event()
    causes: list[BackendError] = []

    def watch() -> None:
        with suppress(Exception):  # a lost scheduler cancels the futures by itself
            while not over.wait(WATCH_SECONDS):
                try:
                    _scheduler().worker_threads(client)
                except BackendError as error:
                    causes.append(error)
                    client.cancel(list(futures))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except CancelledError:
        if causes:
            raise causes[0] from None
        raise
    finally:
        over.set()


def _answer(device: dict[str, Any], batch: AnyBatch, wanted: Measurement) -> Result:
    try:
        backend = opened(BackendSettings.of(device), needs_budget=False)
    except (InputError, PluginError) as error:
        raise PluginError(
            f"A Dask worker cannot open the backend: {error} Install its plugin on every host. "
            "qfs.register does not reach the workers, but a Backend object as `name` does."
        ) from None
    answer = answer_locally(batch, backend)
    # Reducing here sends back a mean for each row in place of every shot.
    return Chunk(replace(batch, measurement=wanted), 0, len(batch), batch.measurement).reduce(
        answer
    )

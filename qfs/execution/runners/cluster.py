"""Runs chunks on the workers of a Dask scheduler. Each carries its seed, so any worker will do."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cached_property
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from qfs.circuits import AnyBatch, Measurement, Result
from qfs.core.errors import BackendError, InputError, PluginError
from qfs.execution.chunks import Chunk
from qfs.execution.opening import opened
from qfs.execution.runners.local import answer_locally
from qfs.execution.runners.workers import WorkerWatch, count_threads
from qfs.execution.settings import BackendSettings

# Several chunks for each thread even out the workers' speeds, and hide the trips between them.
CHUNKS_FOR_A_THREAD = 4
# A cluster that has yet to grow asks for workers by the work that waits, so it is sent plenty.
THREADS_TO_COME = 32

Item = TypeVar("Item")


def _scheduler() -> Any:
    from qfs.execution.runners import scheduler  # it imports Dask

    return scheduler


class ClusterRunner:
    def __init__(self, settings: BackendSettings) -> None:
        self.scheduler, self.timeout = settings.scheduler, settings.timeout
        # Workers open the device by name. Mitigation is already in the chunks.
        self.device = {"name": settings.name, "noise": settings.noise, "options": settings.options}
        self._client: Any = None

    @property
    def client(self) -> Any:
        if self._client is None or self._client.status != "running":
            self._client = _scheduler().client_for(self.scheduler, self.timeout)
        return self._client

    @cached_property
    def shares(self) -> int:
        """It waits for no worker: an adaptive cluster starts none until it has work."""
        client = self.client
        threads = count_threads(client)
        if not threads or _scheduler().is_adaptive(client):
            threads = max(threads, THREADS_TO_COME)
        return CHUNKS_FOR_A_THREAD * threads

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
        from distributed import KilledWorker

        client, waiting = self.client, iter(items)
        address = client.scheduler.address
        # No queue stands before the workers of this machine.
        own_limit = _scheduler().LOCAL_SECONDS if self.scheduler == "local" else None
        watch = WorkerWatch(client, address, self.timeout or own_limit)
        running: dict[Any, Item] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        fetched: SimpleQueue[Any] = SimpleQueue()

        def launch() -> None:
            room = max(self.shares, CHUNKS_FOR_A_THREAD * watch.threads) - len(running)
            for item in islice(waiting, max(0, room)):
                future = start(item)
                running[future] = item
                future.add_done_callback(finished.put)

        try:
            launch()
            while running:
                future = watch.next_of(finished)
                # Fetching is watched too: the worker may be lost just after it has finished.
                fetch = asyncio.run_coroutine_threadsafe(_fetched(future), client.loop.asyncio_loop)
                fetch.add_done_callback(fetched.put)
                result = watch.next_of(fetched).result()
                item = running.pop(future)
                launch()
                yield item, result
        except KilledWorker as error:
            raise BackendError(
                "One job killed several Dask workers in turn, most likely for want of memory. "
                "Give the workers more, or use fewer qubits."
            ) from error
        except (CancelledError, OSError) as error:
            raise BackendError(
                f"The Dask scheduler at {address} dropped the work. Check that it is still "
                "running, and run again."
            ) from error
        finally:
            watch.close()
            for future in running:
                future.release()


async def _fetched(future: Any) -> Any:
    return await future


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

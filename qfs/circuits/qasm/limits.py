"""How much the reader takes. A few lines of OpenQASM can ask for any amount of work."""

from qfs.core.errors import TooLargeError

MAX_BYTES = 4 << 20
MAX_QUBITS = 1024
MAX_INPUTS = 100_000
MAX_GATES = 200_000
MAX_NESTING = 32  # of blocks, and of gates within gates
MAX_DEPTH = 128  # of one expression
MAX_WORK = 2_000_000  # statements run, terms evaluated and gates made


def within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(f"The limit of {limit:,} {what} is passed. Use a smaller circuit.")

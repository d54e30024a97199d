"""``python -m tests.benchmarks.sweep [WORD ...]`` runs the cases whose names hold a word."""

import importlib
import pkgutil
import sys

from tests.benchmarks import sweep


def cases():
    for found in pkgutil.iter_modules(sweep.__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{sweep.__name__}.{found.name}")
            for name, case in vars(module).items():
                if name.startswith("time_"):
                    yield f"{found.name}.{name}", case


def row(line):
    ours, theirs = (f"{value:.3g} {line.unit}" for value in (line.ours, line.theirs))
    cells = line.work, ours, line.beside, theirs, f"{line.ratio:.3g}", f"{line.at_most:.3g}"
    return f"| {' | '.join(cells)} |"


def main(words):
    lines = []
    for name, case in cases():
        if not words or any(word in name for word in words):
            for line in case():
                print(row(line), file=sys.stderr, flush=True)
                lines.append(line)
    print("| Work | qfs | Beside | Its cost | Ratio | Aim |\n|---|---|---|---|---|---|")
    for line in sorted(lines, key=lambda line: line.ratio / line.at_most, reverse=True):
        print(row(line))


if __name__ == "__main__":
    main(sys.argv[1:])

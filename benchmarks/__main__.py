"""Run the named benchmarks, or all of them. Exits 1 if a target is missed."""

import argparse
import importlib
import os
import sys
from pathlib import Path

# Set before any numerical library loads.
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA")
os.environ |= {f"{library}_NUM_THREADS": "1" for library in ONE_THREAD}
os.environ |= {"SSQ_PARALLEL": "0", "ORT_DISABLE_TELEMETRY": "1"}


def main() -> int:
    from benchmarks.harness import hardware, show

    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [module.stem for module in modules if "\ndef run(" in module.read_text("utf-8")]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark {min(unknown)!r}; choose from {', '.join(known)}")

    print(hardware())
    missed = False
    for name in names:
        figures = list(importlib.import_module(f"benchmarks.{name}").run())
        show(name, figures)
        missed |= not all(figure.met for figure in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

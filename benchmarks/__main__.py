"""Run the suites and print their results as Markdown."""

import argparse
import importlib
import pkgutil

from benchmarks import suites
from benchmarks.markdown import machine


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(known)}; all by default")
    names = parser.parse_args().suite or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no suite called {', '.join(unknown)}; choose from {', '.join(known)}")

    print(machine())
    for name in names:
        print(f"\n## {name}")
        for part in importlib.import_module(f"{suites.__name__}.{name}").run():
            print(f"\n{part}", flush=True)


if __name__ == "__main__":
    main()

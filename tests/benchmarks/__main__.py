"""Prints the table of docs/speed.md: python -m tests.benchmarks [PART ...]. Exits 1 if a target is
missed.
"""

import json
import sys

from tests.benchmarks import engine, files, growth, lint, smoke, studio
from tests.benchmarks.timing import in_fresh_process

PARTS = {
    "simulate": engine.simulating,
    "scale": engine.scaling,
    "year": engine.a_year,
    "risk": engine.risk,
    "store": files.storing,
    "store-size": files.store_size,
    "load": files.loading,
    "save": files.saving,
    "add": files.adding_jobs,
    "start": engine.starting,
    "smoke": engine.smoke_testing,
    "sample": smoke.large_sample,
    "smoke-short": smoke.many_jobs,
    "smoke-real": smoke.real_jobs,
    "lint": lint.linting,
    "growth": growth.growth,
    "studio": studio.measure,
}


def rows_of(part):
    return list(PARTS[part]())


def in_own_process(part):
    """So that no part is slowed by the memory that an earlier one has used."""
    code = (
        "import json, sys; from tests.benchmarks.__main__ import rows_of; "
        "print(json.dumps(rows_of(sys.argv[1]), default=bool))"
    )
    return json.loads(in_fresh_process(code, part).splitlines()[-1])


def main(parts):
    if unknown := set(parts) - set(PARTS):
        return f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}"
    print("| Work | Measured | Target | Holds |\n|---|---|---|---|")
    missed = False
    for part in parts or PARTS:
        for work, measured, target, holds in in_own_process(part):
            print(
                f"| {work} | {measured} | {target} | "
                f"{'' if holds is None else 'yes' if holds else '**no**'} |",
                flush=True,
            )
            missed |= holds is not None and not holds
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

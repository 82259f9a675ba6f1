#!/usr/bin/env python3
"""Tune real programs as a new user would, and check each pick with another tool.

The programs, gotune, hyperfine, benchstat and vegeta must be on the PATH.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import second_opinion
from programs import PROGRAMS, write_inputs


def tune(name: str) -> None:
    start = time.monotonic()
    with open(f"{name}.json", "w") as result, open(f"{name}.log", "w") as log:
        subprocess.run(["gotune", "tune", "--json", *PROGRAMS[name].arguments()], stdout=result, stderr=log, check=True)
    minutes, report = (time.monotonic() - start) / 60, json.loads(Path(f"{name}.json").read_text())
    rss = next(m for m in report["metrics"] if m["name"] == "rss")
    peaks = " to ".join(f"{rss[side] / 2**20:.0f}" for side in ("baseline", "candidate") if rss[side])
    print(f"{name}: {report['runs']}, {minutes:.1f} min, {peaks} MiB. {report['summary']}", flush=True)


def check(name: str, quota: Path) -> str:
    program, candidate = PROGRAMS[name], json.loads(Path(f"{name}.json").read_text())["candidate"]
    cgroup = quota if program.memory else None
    candidate = candidate or {"GOGC": "400"}  # where the defaults won, what folklore would set
    if program.bench:
        return second_opinion.benchstat(*program.bench, candidate)
    return (second_opinion.vegeta if program.url else second_opinion.hyperfine)(program, candidate, cgroup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds typescript.js, and gets the other inputs and the results")
    parser.add_argument("names", nargs="*", metavar="program", help=f"any of {', '.join(PROGRAMS)}; by default all")
    parser.add_argument("--cgroup", type=Path, required=True, help="a cgroup of yours with a quota of one CPU")
    args = parser.parse_args()
    if unknown := set(args.names) - set(PROGRAMS):
        parser.error(f"there is no program {unknown.pop()}")
    cgroup = args.cgroup.resolve()
    os.chdir(args.folder)
    write_inputs(Path())
    for name in args.names or PROGRAMS:
        tune(name)
        print(f"{name}: {check(name, cgroup)}", flush=True)


if __name__ == "__main__":
    main()

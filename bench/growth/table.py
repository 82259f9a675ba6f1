#!/usr/bin/env python3
"""Print the results of run.py as Markdown, and exit with 1 if a target is missed.

The defaults' peak RSS, which sets the guard, is the median of the rounds. A pick's is the highest of them.
A ratio of times is the geometric mean of the rounds' ratios.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

Result = dict[str, Any]

MIB = 2**20
WAYS = ("longer", "larger")

# The targets.
MIN_PROGRAMS = 8
MAX_TIME_RATIO = 1.05  # the pick against Go's defaults, on ten times the input
MIN_SHARE_KEPT = 0.60  # of the CPU saving of --growth 1
MIN_PREDICTION = 0.90  # of the measured peak
MAX_EXPERIMENT_RATIO = 1.25  # against the earlier gotune


def ratios(step: Result, role: str, metric: str) -> list[float]:
    """Return a contender's ratio to Go's defaults in each round."""
    pairs = zip(step["runs"][role], step["runs"]["defaults"], strict=True)
    return [run[metric] / default[metric] for run, default in pairs]


def recommended(experiment: Result) -> dict[str, str]:
    return experiment["report"].get("settings") or {}


@dataclass
class Program:
    """A program's results, by step."""

    name: str
    steps: dict[str, Result]

    def is_complete(self, commands: dict[str, list[str] | None]) -> bool:
        """Tell whether every input was measured, with today's command and the latest picks."""
        inputs = [way for way, command in commands.items() if command]
        if not self.steps.keys() >= {"tune", "tune-growth1", *inputs}:
            return False
        return all(
            self.steps[way]["command"] == commands[way]
            and self.steps[way]["settings"]["pick"] == recommended(self.steps["tune"])
            and self.steps[way]["settings"]["growth1"] == recommended(self.steps["tune-growth1"])
            for way in inputs
        )

    def change(self, role: str, metric: str) -> float:
        """Return a contender's relative change from Go's defaults, on the small input."""
        return geometric_mean(ratios(self.steps["small"], role, metric)) - 1

    def saving(self, role: str) -> float:
        return 0 - self.change(role, "cpu")


@dataclass
class Grown:
    """A program on one of its ten-times inputs."""

    program: Program
    way: str

    def __str__(self) -> str:
        return f"{self.program.name} {self.way}"

    def runs(self, role: str) -> list[Result]:
        runs: list[Result] = self.program.steps[self.way]["runs"][role]
        return runs

    def baseline(self) -> float:
        return median(float(run["rss"]) for run in self.runs("defaults"))

    def guard(self) -> float:
        return max(2 * self.baseline(), self.baseline() + 256 * MIB)

    def peak(self, role: str) -> float:
        return max(float(run["rss"]) for run in self.runs(role))

    def stopped(self, role: str) -> bool:
        return any(run["stopped"] for run in self.runs(role))

    def over(self, role: str) -> bool:
        return self.stopped(role) or self.peak(role) > self.guard()

    def time_ratios(self) -> list[float]:
        return ratios(self.program.steps[self.way], "pick", "real")

    def slower(self) -> bool:
        return self.stopped("pick") or geometric_mean(self.time_ratios()) > MAX_TIME_RATIO

    def predicted(self) -> float | None:
        """Return the peak that gotune predicted for what it recommends, which may be the baseline."""
        experiment = self.program.steps["tune"]
        side = "candidate" if recommended(experiment) else "baseline"
        growth = experiment["report"].get("growth") or {}
        return (growth.get(self.way) or {}).get(side) or None


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def label(experiment: Result) -> str:
    return " ".join(f"{name}={value}" for name, value in sorted(recommended(experiment).items())) or "defaults"


def peak_cell(case: Grown, role: str) -> str:
    text = f"{case.peak(role) / MIB:.0f}"
    if case.stopped(role):
        text = f"stopped at {text}"
    return f"**{text}**" if case.over(role) else text


def time_cell(case: Grown) -> str:
    if not recommended(case.program.steps["tune"]):
        return "the same runs"
    if case.stopped("pick"):
        return "**stopped**"
    rounds = case.time_ratios()
    text = f"{geometric_mean(rounds):.2f} ({min(rounds):.2f} to {max(rounds):.2f})"
    return f"**{text}**" if case.slower() else text


def prediction_cell(case: Grown) -> str:
    predicted = case.predicted()
    if predicted is None:
        return "none"
    return f"{predicted / MIB:.0f} ({predicted / case.peak('pick') - 1:+.0%})"


def print_growth(cases: list[Grown]) -> None:
    header = ["Program", "Input", "Defaults", "Guard", "Pick", "`--growth 1`", "Predicted for the pick", "Pick's time"]
    rows = [
        [
            *(case.program.name, case.way, f"{case.baseline() / MIB:.0f}", f"{case.guard() / MIB:.0f}"),
            *(peak_cell(case, "pick"), peak_cell(case, "growth1"), prediction_cell(case), time_cell(case)),
        ]
        for case in cases
    ]
    print_table("Ten times the input: peak RSS in MiB, and real time as a ratio to the defaults'", header, rows)


def mean_saving(programs: list[Program], role: str) -> float:
    return mean(program.saving(role) for program in programs)


def share_kept(programs: list[Program], role: str) -> float | None:
    """Return a contender's mean saving as a share of that of --growth 1, if that saves anything."""
    most = mean_saving(programs, "growth1")
    return mean_saving(programs, role) / most if most > 0 else None


def percent(share: float | None) -> str:
    return "none to keep" if share is None else f"{share:.0%}"


def print_savings(programs: list[Program]) -> None:
    roles = ("pick", "growth1", "fixed")
    header = ["Program", "Pick", "Pick of `--growth 1`", "Saved by the pick", "By `--growth 1`", "By GOGC=300"]
    rows = [
        [
            *(program.name, label(program.steps["tune"]), label(program.steps["tune-growth1"])),
            *(f"{program.saving(role):.1%} ({program.change(role, 'real'):+.0%})" for role in roles),
        ]
        for program in programs
    ]
    rows.append(["Mean", "", "", *(f"{mean_saving(programs, role):.1%}" for role in roles)])
    rows.append(["Share kept", "", "", *(percent(share_kept(programs, role)) for role in roles)])
    print_table("The tuned input: CPU saved, and in brackets the change in real time", header, rows)


def experiment_times(programs: list[Program]) -> dict[str, tuple[float, float]]:
    """Return the seconds of each default experiment and their total, with the earlier gotune and with this one."""
    times = {
        program.name: (program.steps["tune-before"]["real"], program.steps["tune"]["real"])
        for program in programs
        if "tune-before" in program.steps
    }
    if times:
        times["Total"] = (sum(before for before, _ in times.values()), sum(now for _, now in times.values()))
    return times


def print_times(times: dict[str, tuple[float, float]]) -> None:
    rows = [[name, f"{before:.0f}", f"{now:.0f}", f"{now / before:.2f}"] for name, (before, now) in times.items()]
    print_table("A default experiment, in seconds", ["Program", "Before", "Now", "Ratio"], rows)


def check_targets(programs: list[Program], cases: list[Grown], times: dict[str, tuple[float, float]]) -> bool:
    """Print each target, and tell whether all that were measured are met."""

    def check(target: str, met: bool, detail: object) -> bool:
        print(f"- {target}: {'met' if met else '**missed**'} ({detail})")
        return met

    def check_none(target: str, failures: list[Grown]) -> bool:
        return check(target, not failures, ", ".join(map(str, failures)) or f"{len(cases)} inputs")

    print("### Targets\n")
    share = share_kept(programs, "pick")
    too_low = [case for case in cases if (case.predicted() or 0) < MIN_PREDICTION * case.peak("pick")]
    met = [
        check(f"At least {MIN_PROGRAMS} programs", len(programs) >= MIN_PROGRAMS, len(programs)),
        check_none("No pick is over the guard", [case for case in cases if case.over("pick")]),
        check_none(f"None is over {MAX_TIME_RATIO - 1:.0%} slower", [case for case in cases if case.slower()]),
        check(
            f"The picks keep {MIN_SHARE_KEPT:.0%} of the CPU saving of `--growth 1`",
            share is not None and share >= MIN_SHARE_KEPT,
            percent(share),
        ),
        check_none(f"No prediction is absent, or over {1 - MIN_PREDICTION:.0%} too low", too_low),
    ]
    target = f"The experiments take at most {MAX_EXPERIMENT_RATIO} times as long as before"
    if times:
        before, now = times["Total"]
        met.append(check(target, now <= MAX_EXPERIMENT_RATIO * before, f"{now / before:.2f}"))
    else:
        print(f"- {target}: not measured, for run.py had no --before")
    pick, fixed = mean_saving(programs, "pick"), mean_saving(programs, "fixed")
    check("An aim only: the picks save more CPU than GOGC=300", pick > fixed, f"{pick:.1%} against {fixed:.1%}")
    return all(met)


def load(folder: Path) -> list[Program]:
    """Return the programs whose results are complete, and warn of the others."""
    programs = []
    for name, commands in json.loads((folder / "commands.json").read_text()).items():
        paths = (folder / "results").glob(f"{name}.*.json")
        program = Program(name, {path.name.split(".")[1]: json.loads(path.read_text()) for path in paths})
        if program.is_complete(commands):
            programs.append(program)
        else:
            print(f"{name} is left out: run.py has not finished it", file=sys.stderr)
    if len({program.steps[step]["binary"] for program in programs for step in ("tune", "tune-growth1")}) > 1:
        print("the picks come from more than one build of gotune: see --again in run.py", file=sys.stderr)
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that run.py was given")
    folder = parser.parse_args().folder
    if not (folder / "commands.json").exists():
        parser.error(f"{folder} has no commands.json: run programs.py and run.py on it first")
    programs = load(folder)
    if not programs:
        raise SystemExit(f"{folder} has no results")
    cases = [Grown(program, way) for program in programs for way in WAYS if way in program.steps]
    times = experiment_times(programs)
    print_growth(cases)
    print_savings(programs)
    if times:
        print_times(times)
    sys.exit(0 if check_targets(programs, cases, times) else 1)


if __name__ == "__main__":
    main()

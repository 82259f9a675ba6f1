#!/usr/bin/env python3
"""Run gotune's search beside Optuna's samplers, on the same problems with the same noise.

Needs Go, and `pip install optuna scipy torch`. Each Optuna sampler starts from the baseline, has ordinal knobs and
the cap on RSS as a constraint, and is given the better of two ways to pick its winner.
"""

import argparse
import json
import math
import subprocess
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import optuna

HERE = Path(__file__).resolve().parent
Json = dict[str, Any]


def over_cap(trial: optuna.trial.FrozenTrial) -> list[float]:
    return [trial.user_attrs["over_cap"]]


def samplers(seed: int, capped: bool) -> dict[str, optuna.samplers.BaseSampler]:
    constraints = over_cap if capped else None
    return {
        "Optuna GP": optuna.samplers.GPSampler(seed=seed, constraints_func=constraints),
        "Optuna TPE": optuna.samplers.TPESampler(seed=seed, constraints_func=constraints),
        "random": optuna.samplers.RandomSampler(seed=seed),
    }


@dataclass
class Suite:
    label: str
    problems: list[str]
    runs: int
    capped: bool = True


def recorded(folder: str) -> list[str]:
    return [str(path) for path in sorted((HERE / folder).glob("*.json"))]


SUITES = {
    "surfaces": Suite("recorded", recorded("surfaces"), 20),
    "surfaces-more": Suite("recorded", recorded("surfaces-more"), 20),
    "server": Suite("simulated", ["server"], 40),
    "pipeline": Suite("simulated", ["pipeline"], 60, capped=False),
    "hartmann": Suite("simulated", ["hartmann"], 60, capped=False),
}


class Simulator:
    """The Go program that holds the problems, and gotune's search."""

    def __init__(self) -> None:
        command = ["go", "run", "./sim", "-serve"]
        self.process = subprocess.Popen(command, cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, verb: str, **fields: object) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"verb": verb, **fields}), file=self.process.stdin, flush=True)
        reply: Json = json.loads(self.process.stdout.readline())
        return reply


def suggest(trial: optuna.Trial, knob: Json) -> str:
    name, values, log = knob["name"], knob.get("values", []), knob.get("log", False)
    if knob["kind"] == "word":
        return str(trial.suggest_categorical(name, values))
    if values:
        return str(values[trial.suggest_int(name, 0, len(values) - 1)])
    if knob["kind"] in ("integer", "size"):
        return str(trial.suggest_int(name, int(knob["low"]), int(knob["high"]), log=log))
    return str(trial.suggest_float(name, knob.get("low", 0), knob["high"], log=log))


def baseline_param(knob: Json, number: float) -> object:
    if knob["kind"] == "word":
        return knob["baseline"]
    if knob.get("values"):
        return knob["values"].index(knob["baseline"])
    return int(number) if knob["kind"] in ("integer", "size") else number


def run_optuna(sim: Simulator, problem: Json, sampler: optuna.samplers.BaseSampler, runs: int) -> tuple[float, float]:
    """The regret of the best single run within the cap, and of the best mean of a setting's runs."""
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial({k["name"]: baseline_param(k, problem["baseline"][k["name"]]) for k in problem["knobs"]})
    seen: dict[tuple[float, str], list[float]] = defaultdict(list)
    for run in range(runs):
        trial = study.ask()
        settings = {k["name"]: suggest(trial, k) for k in problem["knobs"]}
        result = sim.ask("measure", settings=settings, run=run)
        trial.set_user_attr("over_cap", math.log(result["rss"] / problem["cap"]))
        study.tell(trial, math.log(result["seconds"]))
        if result["rss"] <= problem["cap"]:
            seen[result["regret"], json.dumps(settings)].append(result["seconds"])
    return min(seen, key=lambda key: min(seen[key]))[0], min(seen, key=lambda key: mean(seen[key]))[0]


def compare(sim: Simulator, suite: Suite, seeds: int, alone: bool) -> dict[str, list[float]]:
    regrets: dict[str, list[float]] = defaultdict(list)
    picks: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for name in suite.problems:
        for seed in range(seeds):
            problem = sim.ask("load", problem=name, seed=seed, seeds=seeds)
            regrets["baseline"].append(problem["regret"])
            regrets["gotune"].append(sim.ask("gotune", run=suite.runs)["regret"])
            for label, sampler in [] if alone else samplers(seed, suite.capped).items():
                picks[label].append(run_optuna(sim, problem, sampler, suite.runs))
    for label, pairs in picks.items():
        regrets[label] = min(([pair[way] for pair in pairs] for way in (0, 1)), key=mean)
    return regrets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--experiments", type=int, default=48, help="for each suite, shared among its problems")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which take most of the time")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    sim = Simulator()
    print(f"Mean regret and its standard error; Optuna {optuna.__version__}")
    for name in args.suites:
        suite = SUITES[name]
        regrets = compare(sim, suite, max(args.experiments // len(suite.problems), 2), args.alone)
        cells = [f"{who} {mean(r):.2%} ± {stdev(r) / math.sqrt(len(r)):.2%}" for who, r in regrets.items()]
        print(f"{name} ({suite.label}, {suite.runs} runs, n={len(regrets['gotune'])}): {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Tune each program on its small input, then measure the picks from outside gotune, there and on ten times the input.

Run programs.py first. This needs Linux and GNU time. Each finished step is kept as FOLDER/results/PROGRAM.STEP.json,
and is run again only if its command or its settings have changed, or more rounds are asked for. The steps are:

  tune           gotune tune, with the defaults
  tune-growth1   the same with --growth 1
  tune-before    the same with the binary of --before
  small          Go's defaults, both picks and GOGC=300 on the small input
  longer, larger Go's defaults and the picks on ten times the input; GC traces go to FOLDER/traces
"""

import argparse
import contextlib
import hashlib
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

Settings = dict[str, str]
Result = dict[str, Any]

STEPS = ("tune", "tune-growth1", "tune-before", "small", "longer", "larger")
# A run whose processes hold more bytes than this is ended, to spare the machine.
RSS_CAP = 10 * 2**30
# Sampling more often would catch briefer peaks of a sum, and take more CPU from the program.
SAMPLE_SECONDS = 0.02


@dataclass
class Run:
    """One run of a process tree, in seconds and bytes."""

    real: float
    cpu: float
    rss: int  # the larger of the next two
    largest_process: int  # the kernel's exact peak
    sampled_sum: int
    stopped: bool  # at RSS_CAP, so the other figures are lower bounds
    stderr: str


def environment(settings: Settings) -> Settings:
    """Return our environment with the settings, and with nothing else that steers Go's runtime or gotune."""
    steering = ("GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GODEBUG", "GOTUNE_")
    return {name: value for name, value in os.environ.items() if not name.startswith(steering)} | settings


def label(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in sorted(settings.items())) or "defaults"


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                children += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return children + [below for child in children for below in descendants(child)]


def resident(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except (FileNotFoundError, ProcessLookupError):
        return 0


class Sampler(threading.Thread):
    """Keeps the peak of the RSS summed over a process's descendants, and kills them if it passes RSS_CAP."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.pid = pid
        self.peak = 0
        self.done = threading.Event()

    def run(self) -> None:
        while not self.done.wait(SAMPLE_SECONDS):
            pids = descendants(self.pid)
            self.peak = max(self.peak, sum(map(resident, pids)))
            if self.peak > RSS_CAP:
                for pid in pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def measure(command: list[str], settings: Settings, stderr: Path) -> Run:
    # A child's ru_maxrss starts at its parent's RSS, and Python's is above that of the smallest program here.
    # So GNU time, of about 1 MiB, is the parent.
    peak_file = Path("peak.txt")
    timed = ["time", "--quiet", "--format=%M", f"--output={peak_file}", *command]
    env = environment(settings)
    with stderr.open("w") as log:
        start = time.monotonic()
        process = subprocess.Popen(timed, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log)
    sampler = Sampler(process.pid)
    sampler.start()
    _, status, usage = os.wait4(process.pid, 0)
    real = time.monotonic() - start
    sampler.done.set()
    sampler.join()
    process.returncode = os.waitstatus_to_exitcode(status)
    stopped = sampler.peak > RSS_CAP
    if process.returncode and not stopped:
        raise SystemExit(f"{shlex.join(command)} failed under {label(settings)}: see {stderr.resolve()}")
    largest = int(peak_file.read_text()) * 1024
    cpu = usage.ru_utime + usage.ru_stime
    return Run(real, cpu, max(largest, sampler.peak), largest, sampler.peak, stopped, str(stderr))


def interleave(contenders: list[Settings], rounds: int, draw: random.Random) -> list[tuple[int, Settings]]:
    """Return each run's round and settings. Odd rounds mirror the shuffled one before, which cancels a steady drift."""
    order = list({label(settings): settings for settings in contenders}.values())
    runs = []
    for number in range(rounds):
        if number % 2:
            order.reverse()
        else:
            draw.shuffle(order)
        runs += [(number, settings) for settings in order]
    return runs


@dataclass
class Benchmark:
    """The steps of one program."""

    name: str
    commands: dict[str, list[str]]
    seed: int
    again: list[str]

    def path(self, step: str) -> Path:
        return Path("results", f"{self.name}.{step}.json")

    def kept(self, step: str, plan: Result) -> Result | None:
        """Return the step's earlier result, if that had the same plan and may be used."""
        if step in self.again or not self.path(step).exists():
            return None
        result: Result = json.loads(self.path(step).read_text())
        return result if all(result.get(key) == value for key, value in plan.items()) else None

    def keep(self, step: str, result: Result) -> None:
        partial = self.path(step).with_suffix(".partial")
        partial.write_text(json.dumps(result, indent=2) + "\n")
        partial.replace(self.path(step))

    def tune(self, step: str, gotune: Path, *flags: str) -> Settings:
        """Run one experiment, and return the settings that it recommends."""
        command = ["tune", "--json", "--seed", str(self.seed), *flags, "--", *self.commands["small"]]
        result = self.kept(step, {"command": command})
        if result is None:
            # Each step has its own store, so that two versions of gotune never share one.
            env = environment({"GOTUNE_HOME": str(Path("homes", step).resolve())})
            digest = hashlib.sha256(gotune.read_bytes()).hexdigest()
            log = self.path(step).with_suffix(".log")
            with log.open("w") as stderr:
                start = time.monotonic()
                done = subprocess.run(
                    [gotune, *command], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr
                )
                real = time.monotonic() - start
            if done.returncode:
                raise SystemExit(f"{gotune} failed on {self.name}: see {log.resolve()}")
            result = {"command": command, "binary": digest, "real": real, "report": json.loads(done.stdout)}
            self.keep(step, result)
        settings: Settings = result["report"].get("settings") or {}
        print(f"{self.name} {step}: {label(settings)}, in {result['real']:.0f} s", flush=True)
        return settings

    def compare(self, step: str, contenders: dict[str, Settings], rounds: int) -> None:
        """Measure the contenders on the input that the step is named for. Equal settings share their runs."""
        command = self.commands[step]
        plan: Result = {"command": command, "settings": contenders}
        earlier = self.kept(step, plan)
        if earlier and earlier["rounds"] >= rounds:
            return
        draw = random.Random(f"{self.seed} {self.name} {step}")
        if step == "small":
            trace = {}
            measure(command, {}, Path("traces", "warm-up.txt"))
            schedule = interleave(list(contenders.values()), rounds, draw)
        else:
            trace = {"GODEBUG": "gctrace=1"}
            timed = [contenders["defaults"], contenders["pick"]]
            schedule = interleave(timed, rounds, draw)
            if contenders["growth1"] not in timed:
                schedule.append((0, contenders["growth1"]))  # one run, for its RSS
        runs: dict[str, list[Result]] = {role: [] for role in contenders}
        for number, settings in schedule:
            roles = [role for role in contenders if contenders[role] == settings]
            run = measure(command, settings | trace, Path("traces", f"{self.name}.{step}.{roles[0]}.{number}.txt"))
            for role in roles:
                runs[role].append(asdict(run))
        self.keep(step, plan | {"rounds": rounds, "runs": runs})
        peaks = ", ".join(f"{role} {max(run['rss'] for run in runs[role]) / 2**20:.0f}" for role in runs)
        print(f"{self.name} {step}: peak MiB of {peaks}", flush=True)


def executable(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise argparse.ArgumentTypeError(f"cannot run {name}")
    return Path(found).resolve()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that programs.py filled")
    parser.add_argument("--gotune", type=executable, required=True, metavar="BIN", help="the gotune to judge")
    parser.add_argument("--before", type=executable, metavar="BIN", help="an earlier gotune, to compare the time taken")
    parser.add_argument("--only", metavar="NAMES", help="programs, with commas between them; by default all")
    parser.add_argument("--rounds", type=int, default=10, metavar="N", help="on the small input (default 10)")
    parser.add_argument("--grown-rounds", type=int, default=3, metavar="N", help="on ten times the input (default 3)")
    parser.add_argument("--seed", type=int, default=1, help="for gotune and the order of runs (default 1)")
    parser.add_argument("--again", action="append", default=[], choices=STEPS, metavar="STEP", help="redo; repeatable")
    args = parser.parse_args()
    if min(args.rounds, args.grown_rounds) < 1:
        parser.error("there must be at least 1 round")
    if not (args.folder / "commands.json").exists():
        parser.error(f"{args.folder} has no commands.json: run programs.py on it first")
    if not shutil.which("time"):
        parser.error("GNU time is not on the PATH: install the package time")
    if not Path("/proc/thread-self/children").exists():
        parser.error("this kernel does not list a process's children in /proc")
    return args


def main() -> None:
    args = arguments()
    os.chdir(args.folder)
    programs = json.loads(Path("commands.json").read_text())
    names = args.only.split(",") if args.only else list(programs)
    if unknown := set(names) - set(programs):
        raise SystemExit(f"there is no program {unknown.pop()}; there are {', '.join(programs)}")
    for folder in ("results", "traces"):
        Path(folder).mkdir(exist_ok=True)
    for name in names:
        commands = {way: command for way, command in programs[name].items() if command}
        benchmark = Benchmark(name, commands, args.seed, args.again)
        # The two experiments whose times are compared run next to each other.
        if args.before:
            benchmark.tune("tune-before", args.before)
        pick = benchmark.tune("tune", args.gotune)
        growth1 = benchmark.tune("tune-growth1", args.gotune, "--growth", "1")
        contenders = {"defaults": {}, "pick": pick, "growth1": growth1}
        benchmark.compare("small", contenders | {"fixed": {"GOGC": "300"}}, args.rounds)
        for way in ("longer", "larger"):
            if way in commands:
                benchmark.compare(way, contenders, args.grown_rounds)


if __name__ == "__main__":
    main()

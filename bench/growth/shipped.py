#!/usr/bin/env -S PYTHONPATH=bench python3
"""Build each program with its exported tuned.go, and measure what that keeps of the gain, and its memory.

Run it from the repository's root, after programs.py. A program is tuned once, with no confirmation, since the
comparisons take its place. Then, in steps:

  gain    gotune compare, of Go's defaults against the tuned variables, and of those against the build with the file
  memory  the peak RSS of both builds on ten times the input
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from growth.programs import PACKAGES
from growth.run import Benchmark, Settings, environment, executable, label, measure

MIB = 2**20


def source_of(tool: str) -> Path:
    """Return the folder of a tool's package main. A module is copied, since Go overlays no file of its cache."""
    named = [package for package in PACKAGES if f"/{tool}@" in package or f"/{tool}/v" in package.split("/cmd/")[0]]
    if not named:
        return Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip(), "src", "cmd", tool)
    package, version = named[0].split("@")
    built = subprocess.check_output(["go", "version", "-m", f"bin/{tool}"], text=True).split()
    module = built[built.index("mod") + 1]
    copy = Path("sources", tool).resolve()
    if not copy.exists():
        download = json.loads(subprocess.check_output(["go", "mod", "download", "-json", f"{module}@{version}"]))
        shutil.copytree(download["Dir"], copy, copy_function=shutil.copyfile)
    return copy / package.removeprefix(module).lstrip("/")


def build(tool: str, output: Path, tuned: Path | None) -> None:
    folder = source_of(tool)
    overlay = Path("overlay.json").resolve()
    overlay.write_text(json.dumps({"Replace": {str(folder / "tuned.go"): str(tuned)} if tuned else {}}))
    subprocess.run(["go", "build", "-C", folder, "-overlay", overlay, "-o", output], check=True)


def compare(gotune: Path, old: Path, new: Path, command: list[str], budget: str) -> list[float]:
    """Return the time of new over that of old, and the ends of its interval."""
    line = [str(gotune), "compare", "--json", "--budget", budget, "--seed", "1", str(old), str(new), "--", *command]
    env = environment({"GOTUNE_HOME": str(Path("homes", "shipped").resolve())})
    ratio = json.loads(subprocess.check_output(line, env=env, stdin=subprocess.DEVNULL))["ratio"]
    if ratio is None:
        raise SystemExit("too few pairs; raise --budget")
    return [ratio["estimate"], ratio["low"], ratio["high"]]


def describe(ratio: list[float]) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*ratio)


def wrapper(path: Path, program: Path, settings: Settings) -> Path:
    """Write a script that runs a program with these variables. Every side gets one, so that all pay for it."""
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())
    path.write_text(f'#!/bin/sh\n{variables} exec {shlex.quote(str(program))} "$@"\n')
    path.chmod(0o755)
    return path


def judge(name: str, commands: dict[str, list[str]], args: argparse.Namespace) -> None:
    benchmark = Benchmark(name, commands, seed=1, again=[])
    benchmark.tune("search", args.gotune, "--confirm", "0")
    report = json.loads(benchmark.path("search").read_text())["report"]
    settings = report["candidate"]
    folder = Path("shipped", name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    source, plain, shipped = folder / "tuned.go", folder / "plain", folder / "tuned"
    home = environment({"GOTUNE_HOME": str(Path("homes", "search").resolve())})
    export = [args.gotune, "export", report["id"], "--candidate", "--format", "go", "-o", source]
    if subprocess.run(export, env=home, check=False).returncode:
        print(f"{name}, {label(settings)}: no file to ship", flush=True)
        return
    program = next(word for word in commands["small"] if word.startswith("bin/"))
    build(Path(program).name, plain, None)
    build(Path(program).name, shipped, source)

    def using(path: str | Path, way: str) -> list[str]:
        return [str(path) if word == program else word for word in commands[way]]

    if "gain" in args.steps:
        usual_side = wrapper(folder / "one.sh", plain, {})
        tuned_side = wrapper(folder / "two.sh", plain, settings)
        file_side = wrapper(folder / "new.sh", shipped, {})
        gain = compare(args.gotune, usual_side, tuned_side, using("{binary}", "small"), args.budget)
        # These two collect about equally often, so they can take turns, which is much sharper than plain pairs.
        loss = compare(args.gotune, tuned_side, file_side, using("{binary}", "small"), args.budget)
        kept = f"{(1 - gain[0] * loss[0]) / (1 - gain[0]):.0%}" if gain[2] < 1 else "no gain shown"
        print(
            f"{name}, {label(settings)}: {describe(gain)}; the file over that: {describe(loss)}; kept: {kept}",
            flush=True,
        )
    for way in ("longer", "larger"):
        if "memory" in args.steps and way in commands:
            usual, peak = (
                measure(using(binary, way), {}, folder / "stderr.txt").rss / MIB for binary in (plain, shipped)
            )
            print(
                f"{name}, {way}: {peak:.0f} MiB against {usual:.0f}, of {max(2 * usual, usual + 256):.0f} allowed",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that programs.py filled")
    parser.add_argument("--gotune", type=executable, required=True, metavar="BIN", help="the gotune to judge")
    parser.add_argument("--only", metavar="NAMES", help="programs, with commas between them; by default all")
    parser.add_argument(
        "--steps", nargs="*", choices=("gain", "memory"), default=("gain", "memory"), help="default both"
    )
    parser.add_argument("--budget", default="30s", help="for each comparison (default 30s)")
    args = parser.parse_args()
    os.chdir(args.folder)
    for folder in ("results", "traces"):
        Path(folder).mkdir(exist_ok=True)
    for name, commands in json.loads(Path("commands.json").read_text()).items():
        if not args.only or name in args.only.split(","):
            judge(name, {way: command for way, command in commands.items() if command}, args)


if __name__ == "__main__":
    main()

"""Measure a setting against the defaults with tools that share no code with gotune."""

import json
import math
import os
import re
import shlex
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeVar

from programs import Program
from scipy import stats  # type: ignore[import-untyped]

Settings = dict[str, str]
T = TypeVar("T")


def output(command: list[str], env: Settings | None = None, stdin: str = "") -> str:
    done = subprocess.run(command, env=os.environ | (env or {}), input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return done.stdout


def inside(cgroup: Path | None, command: list[str]) -> list[str]:
    return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(cgroup / "cgroup.procs"), *command] if cgroup else command


def interleave(pairs: int, settings: Settings, measure: Callable[[Settings], T]) -> tuple[list[T], list[T]]:
    """Return the results without and with the settings, taken in the order ABBA."""
    sides: tuple[list[T], list[T]] = ([], [])
    for pair in range(pairs):
        for side in (pair % 2, 1 - pair % 2):
            sides[side].append(measure(settings if side else {}))
    return sides


def change(before: list[float], after: list[float]) -> str:
    test = stats.ttest_1samp([math.log(y / x) for x, y in zip(before, after, strict=True)], 0)
    low, high = test.confidence_interval()
    return f"{math.expm1((low + high) / 2):+.1%} ({math.expm1(low):+.1%} to {math.expm1(high):+.1%})"


def hyperfine(program: Program, settings: Settings, cgroup: Path | None) -> str:
    def measure(env: Settings) -> tuple[float, float]:
        line = shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), *program.command])
        output(inside(cgroup, ["hyperfine", "-N", "--runs=1", "--export-json=hyperfine.json", line]))
        result = json.loads(Path("hyperfine.json").read_text())["results"][0]
        return result["mean"], result["user"] + result["system"]

    before, after = interleave(24, settings, measure)
    wall, cpu = (change([run[i] for run in before], [run[i] for run in after]) for i in (0, 1))
    return f"hyperfine: time {wall}, cpu {cpu}"


def benchstat(pattern: str, package: str, settings: Settings) -> str:
    output(["go", "test", "-c", "-o", "bench.test", package])
    folder = output(["go", "list", "-f", "{{.Dir}}", package]).strip()
    command = ["env", "-C", folder, str(Path("bench.test").resolve()), "-test.run=^$", f"-test.bench={pattern}"]
    sides = interleave(24, settings, lambda env: output([*command, "-test.benchtime=600ms"], env))
    for name, runs in zip(("before.txt", "after.txt"), sides, strict=True):
        # The suffix is GOMAXPROCS, by which benchstat would tell the sides apart.
        Path(name).write_text(re.sub(r"(?m)^(Benchmark\S+)-\d+\b", r"\1", "".join(runs)))
    return output(["benchstat", "-filter", ".unit:sec/op", "before.txt", "after.txt"])


def vegeta(program: Program, settings: Settings, cgroup: Path | None) -> str:
    before, after = interleave(8, settings, lambda env: serve(program, env, cgroup))
    p99 = " to ".join(f"{1000 * median(run[1] for run in side):.1f}" for side in (before, after))
    return f"vegeta: cpu/request {change([run[0] for run in before], [run[0] for run in after])}, median p99 {p99} ms"


def serve(program: Program, env: Settings, cgroup: Path | None) -> tuple[float, float]:
    """Return the server's CPU ticks a request and its p99, under the program's load."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = {"port": first.getsockname()[1], "port2": second.getsockname()[1]}
    target = f"{'POST' if program.body else 'GET'} {program.url.format(**ports)}\n{program.header}\n"
    Path("body").write_text(program.body)
    attack = ["vegeta", "attack", f"-rate={program.rate}", "-body=body", "-output=vegeta.bin"]
    output(["sh", "-c", program.prepare])
    command = inside(cgroup, [word.format(**ports) for word in program.command])
    env = os.environ | env | {"PORT": str(ports["port"])}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:

        def ticks() -> int:
            return sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]))

        try:
            time.sleep(1)
            output([*attack, "-duration=2s"], stdin=target)
            start = ticks()
            output([*attack, "-duration=5s"], stdin=target)
            used = ticks() - start
        finally:
            server.terminate()
    report = json.loads(output(["vegeta", "report", "-type=json", "vegeta.bin"]))
    if report["success"] < 1:
        raise SystemExit(f"requests failed: {report['errors']}")
    return used / report["requests"], report["latencies"]["99th"] / 1e9

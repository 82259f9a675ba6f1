#!/usr/bin/env python3
"""Install nine public Go programs, and write a small input and ten times that input for each.

An input grows in two ways. A `longer` one has ten times the files, records or iterations, on the same live heap.
A `larger` one is ten times the size, and the program holds all of it. The commands go to FOLDER/commands.json,
and run in FOLDER.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

GROWTH = 10

PACKAGES = [
    "github.com/google/go-jsonnet/cmd/jsonnet@v0.22.0",
    "github.com/itchyny/gojq/cmd/gojq@v0.12.21",
    "github.com/mikefarah/yq/v4@v4.55.1",
    "github.com/tdewolff/minify/v2/cmd/minify@v2.25.0",
    "go.starlark.net/cmd/starlark@v0.0.0-20261021141710-4f4267fb140d",
    "mvdan.cc/gofumpt@v0.12.0",
]

GO_FUNCTION = """
// Order{i} is a sale.
type Order{i} struct {{
	Name  string
	Items []int
}}

// Total{i} adds up the items that cost more than floor.
func Total{i}(orders []Order{i}, floor int) (total int) {{
	for _, order := range orders {{
		for n, item := range order.Items {{
			if item > floor+{a} && order.Name != "user{b}" {{
				total += item*{b} - n
			}}
		}}
	}}
	return total
}}
"""

JS_FUNCTION = """
export function total{i}(orders, floor) {{
  const totals = {{ count: 0, sum: {a}, names: [] }};
  for (const order of orders) {{
    if (order.price > floor + {a} && order.name !== "user{b}") {{
      totals.sum += order.items.map((item) => item.price * {b}).reduce((left, right) => left + right, 0);
      totals.names.push(order.name);
    }}
  }}
  return totals;
}}
"""

YAML_SERVICE = """- name: service{i}
  replicas: {a}
  labels: {{team: team{b}, tier: web}}
  ports:
    - port: {b}
      protocol: TCP
"""

STARLARK = """
def report(users):
    rows = [{{"name": "user%d" % i, "city": "city%d" % (i * 7919 % 500), "items": [i, i + 1]}} for i in range(users)]
    cities = {{}}
    for row in rows:
        cities.setdefault(row["city"], []).append(row["name"].upper())
    return len([", ".join(names) for names in cities.values()])

def main():
    for _ in range({reports}):
        print(report({users}))

main()
"""

JSONNET = """
local service(i) = {{
  name: 'service' + i,
  labels: {{ app: $.name, team: 'team' + i % 50 }},
  ports: [{{ port: 8000 + n, name: $.name + '-' + n }} for n in std.range(1, 3)],
}};
[service(i) + {{ replicas: 1 + i % 5 }} for i in std.range(1, {services})]
"""


def filled(template: str, count: int, draw: random.Random) -> Iterator[str]:
    for i in range(count):
        yield template.format(i=i, a=draw.randrange(100), b=draw.randrange(10_000))


def go_source(count: int, draw: random.Random) -> Iterator[str]:
    yield "package orders\n"
    yield from filled(GO_FUNCTION, count, draw)


def js_source(count: int, draw: random.Random) -> Iterator[str]:
    return filled(JS_FUNCTION, count, draw)


def yaml_services(count: int, draw: random.Random) -> Iterator[str]:
    return filled(YAML_SERVICE, count, draw)


def json_lines(count: int, draw: random.Random) -> Iterator[str]:
    for i in range(count):
        record = {
            "id": i,
            "name": f"user{i}",
            "city": f"city{draw.randrange(500)}",
            "spent": round(draw.random() * 100, 2),
            "tags": [f"t{draw.randrange(50)}" for _ in range(4)],
            "address": {"zip": draw.randrange(99_999)},
        }
        yield json.dumps(record) + "\n"


def write(name: str, parts: Iterable[str]) -> str:
    """Write an input unless it is there, and return its path. The name must tell its content from any other."""
    path = Path("inputs", name)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            file.writelines(parts)
        partial.rename(path)
    return str(path)


def files(generate: Callable[[int, random.Random], Iterator[str]], suffix: str, size: int, count: int = 1) -> list[str]:
    """Return the paths of `count` different files, of `size` functions or records each."""
    return [write(f"{size}-{seed}.{suffix}", generate(size, random.Random(seed))) for seed in range(count)]


# Each function below returns a command whose input is `longer` times as long and `larger` times as large.


def gofumpt(longer: int, larger: int) -> list[str]:
    return ["bin/gofumpt", "-l", *files(go_source, "go", 4000 * larger, 4 * longer)]


def yq(longer: int, larger: int) -> list[str]:
    return ["bin/yq", ".[] | select(.replicas > 90) | .name", *files(yaml_services, "yaml", 20_000 * larger, longer)]


def minify(longer: int, larger: int) -> list[str]:
    return ["bin/minify", "--quiet", "--output", "minified/", *files(js_source, "js", 6000 * larger, 8 * longer)]


def starlark(longer: int, larger: int) -> list[str]:
    reports, users = 7 * longer, 30_000 * larger
    return ["bin/starlark", write(f"{reports}-{users}.star", [STARLARK.format(reports=reports, users=users)])]


def jsonnet(_longer: int, larger: int) -> list[str]:
    services = 6500 * larger
    return ["bin/jsonnet", write(f"{services}.jsonnet", [JSONNET.format(services=services)])]


def compiler(_longer: int, larger: int) -> list[str]:
    return ["bin/compile", "-p", "orders", "-o", "orders.o", *files(go_source, "go", 750 * larger)]


def gojq_stream(longer: int, _larger: int) -> list[str]:
    query = "select(.spent > 50) | {name, zip: .address.zip, tags: (.tags | unique)}"
    return ["bin/gojq", "-c", query, *files(json_lines, "jsonl", 100_000 * longer)]


def gojq_slurp(_longer: int, larger: int) -> list[str]:
    query = "max_by(.spent) | .name"
    return ["bin/gojq", "-c", "--slurp", query, *files(json_lines, "jsonl", 115_000 * larger)]


def xargs_gofmt(longer: int, larger: int) -> list[str]:
    workers, each, size = 3, 2 * longer, 4200 * larger
    paths = files(go_source, "go", size, workers * each)
    listing = write(f"{size}-{len(paths)}.list", [path + "\n" for path in paths])
    return ["xargs", "-a", listing, f"-P{workers}", f"-n{each}", "bin/gofmt", "-l"]


@dataclass(frozen=True)
class Program:
    """A command, and the ways in which its input can grow."""

    command: Callable[[int, int], list[str]]
    longer: bool = True
    larger: bool = True

    def commands(self) -> dict[str, list[str] | None]:
        """Write the inputs, and return the command for each."""
        return {
            "small": self.command(1, 1),
            "longer": self.command(GROWTH, 1) if self.longer else None,
            "larger": self.command(1, GROWTH) if self.larger else None,
        }


PROGRAMS = {
    # Parsers.
    "gofumpt": Program(gofumpt),
    "yq": Program(yq),
    "minify": Program(minify),
    # Interpreters.
    "starlark": Program(starlark),
    "jsonnet": Program(jsonnet, longer=False),
    # A compiler.
    "compile": Program(compiler, longer=False),
    # A stream, on a small live heap.
    "gojq-stream": Program(gojq_stream, larger=False),
    # A large live heap.
    "gojq-slurp": Program(gojq_slurp, longer=False),
    # Three Go processes at once.
    "xargs-gofmt": Program(xargs_gofmt),
}


def install() -> None:
    """Fill bin/. The compiler and gofmt are those of the Go on the PATH."""
    binaries = Path("bin").resolve()
    for package in PACKAGES:
        subprocess.run(["go", "install", package], env=os.environ | {"GOBIN": str(binaries)}, check=True)
    root, tools = subprocess.check_output(["go", "env", "GOROOT", "GOTOOLDIR"], text=True).splitlines()
    for tool in (Path(root, "bin", "gofmt"), Path(tools, "compile")):
        (binaries / tool.name).unlink(missing_ok=True)
        shutil.copy(tool, binaries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets the programs, their inputs and commands.json")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    install()
    commands = {name: program.commands() for name, program in PROGRAMS.items()}
    Path("commands.json").write_text(json.dumps(commands, indent=2) + "\n")


if __name__ == "__main__":
    main()

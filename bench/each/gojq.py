#!/usr/bin/env python3
"""Tunes gojq on three inputs together, and then on each alone, and prints what that costs.

    bench/each/gojq.py FOLDER [whole|stream]

gotune and gojq must be on the PATH. whole loads one array and groups it; stream filters one record at a time.
"""

import json
import os
import random
import subprocess
import sys
import time

RECORDS = {"small": 6000, "medium": 18000, "big": 54000}
QUERIES = {
    "whole": "map(select(.amount > 10)) | group_by(.user) | "
    "map({user: .[0].user, total: (map(.amount) | add)}) | length",
    "stream": 'select(.amount > 99.9) | {id, tags: (.tags | join(","))}',
}


def write_inputs(kind: str) -> None:
    random.seed(1)
    for name, count in RECORDS.items():
        records = [
            {
                "id": i,
                "user": f"u{random.randrange(5000)}",
                "amount": 100 * random.random(),
                "tags": [f"t{random.randrange(50)}" for _ in range(3)],
            }
            for i in range(count)
        ]
        with open(f"{name}.json", "w") as f:
            f.write("\n".join(json.dumps(r) for r in records) if kind == "stream" else json.dumps(records))
    with open("query.jq", "w") as f:
        f.write(QUERIES[kind])


def tune(flags: list[str], file: str) -> None:
    began = time.time()
    command = ["gotune", "tune", "--json", "--seed", "1", *flags, "--", "gojq", "-f", "query.jq", file]
    report = json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout)
    runs = report["runs"]["search"] + report["runs"]["confirm"]
    print(f"{file:12} {runs:3} runs {time.time() - began:4.0f} s  {report['id']}  {report['summary']}", flush=True)


os.makedirs(sys.argv[1], exist_ok=True)
os.chdir(sys.argv[1])
for kind in sys.argv[2:] or QUERIES:
    write_inputs(kind)
    files = [f"{name}.json" for name in RECORDS]
    tune(["--each", "FILE=" + ",".join(files)], "{FILE}")
    for file in files:
        tune([], file)

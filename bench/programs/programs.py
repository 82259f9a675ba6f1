"""Programs that were written elsewhere, with their inputs."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

PAGE = '{{include "page.md" | markdown}}'
CADDYFILE = """{
	admin off
	auto_https off
}
http://127.0.0.1:{$PORT} {
	bind 127.0.0.1
	root * site
	encode gzip
	templates
	file_server
}
"""
PUT = '{"key": "Zm9v", "value": "YmFyYmFyYmFyYmFy"}'
CLIENT, PEER = "http://127.0.0.1:{port}", "http://127.0.0.1:{port2}"


@dataclass
class Program:
    """A command, a server if it has a URL, or else a benchmark's pattern and package."""

    command: list[str] = field(default_factory=list)
    bench: tuple[str, str] | None = None
    url: str = ""
    rate: int = 0
    header: str = ""
    body: str = ""
    prepare: str = ""
    # A program with a memory limit also has a quota of one CPU.
    memory: str = ""

    def arguments(self) -> list[str]:
        """Return what follows `gotune tune`."""
        if self.bench:
            return ["--bench", *self.bench]
        flags = {"url": self.url, "rate": self.rate, "header": self.header, "prepare": self.prepare}
        if self.body:
            flags |= {"method": "POST", "body": self.body}
        if self.memory:
            flags |= {"cpus": 1, "memory": self.memory, "enforce": "watch"}
        return [*(f"--{name}={value}" for name, value in flags.items() if value), "--", *self.command]


PROGRAMS = {
    "gojq": Program(["gojq", "-c", "group_by(.city) | map({city: .[0].city, spent: map(.spent) | add})", "big.json"]),
    "gofumpt": Program(["gofumpt", "-l", "net"], memory="256Mi"),
    "esbuild": Program(["esbuild", "--minify", "typescript.js"]),
    "parser": Program(bench=("BenchmarkParse$", "go/parser")),
    "ecdsa": Program(bench=("BenchmarkSign/P256", "crypto/ecdsa")),
    "caddy": Program(
        ["caddy", "run", "--config", "Caddyfile"], url=CLIENT, rate=300, header="Accept-Encoding: gzip", memory="512Mi"
    ),
    "etcd": Program(
        [
            *("etcd", "--data-dir=data", f"--listen-client-urls={CLIENT}", f"--advertise-client-urls={CLIENT}"),
            *(f"--listen-peer-urls={PEER}", "--heartbeat-interval=10", "--election-timeout=100"),
        ],
        url=CLIENT + "/v3/kv/put",
        rate=400,
        body=PUT,
        prepare="rm -rf data",
        memory="512Mi",
    ),
}


def write_inputs(here: Path) -> None:
    """Write every input but typescript.js, which comes from TypeScript's npm package."""
    if (here / "Caddyfile").exists():
        return
    draw = random.Random(1)
    records = [
        {"id": i, "name": f"user{i}", "city": f"city{draw.randrange(500)}", "spent": draw.random() * 100}
        | {"tags": [f"t{draw.randrange(50)}" for _ in range(4)], "address": {"zip": draw.randrange(99999)}}
        for i in range(200_000)
    ]
    (here / "big.json").write_text(json.dumps(records))
    root = subprocess.run(["go", "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    shutil.copytree(Path(root, "src", "net"), here / "net", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (here / "site").mkdir(exist_ok=True)
    (here / "site" / "index.html").write_text(PAGE)
    section = "## Part {0}\n\nSome *text* with a [link](/page/{0}) and `code`.\n\n- one\n- two\n\n"
    (here / "site" / "page.md").write_text("".join(section.format(i) for i in range(20)))
    (here / "Caddyfile").write_text(CADDYFILE)

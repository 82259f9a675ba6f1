# yaml-language-server: $schema=[[.Schema]]
#
# An experiment for gotune. 'gotune tune --dry-run' shows its plan, and 'gotune tune' runs it.
# Flags override what is here, and paths are relative to this file.

# What to tune. No shell reads this line.
[[if .Build]]# {binary} is the file that the build writes.
build: [[.Build]]
[[end]]command: [[.Command]]
[[if not .Build]]
# gotune can build it first, once for each variant. The command then runs "{binary}".
# build: go build -o {binary} .
[[end]]
# Or, in place of a command, Go benchmarks.
# bench: BenchmarkParse$
# package: ./parser
# build_flags: -tags integration

# A server is started afresh for each run, and measured under load. {port} is a free port, here
# and in the command.
[[if .URL]]service:
  url: [[.URL]]
[[else]]# service:
#   url: http://127.0.0.1:{port}/
[[end]]#   rate: 500             # requests a second; without it, 60% of what the server can take
#   ready: /healthz
#   duration: 3s
#   method: POST
#   headers:
#     Content-Type: application/json
#   body: '{"q": "gopher"}'

# The container that it runs in. With a memory limit, GOMEMLIMIT is tuned too.
# limits:
#   cpus: 1
#   memory: 512Mi

# What to vary. Without this it is GOGC, GOMAXPROCS and GOMEMLIMIT. A knob is an environment
# variable, or goes where the command says {NAME}.
# knobs:
#   GOGC: [100, 200, 400, 800]
#   GOMAXPROCS: auto
#   WORKERS:
#     values: 1..32:log
#     baseline: 4
#   limits.memory: [256Mi, 512Mi, 1Gi]    # with limits.cpus, to find the cheapest container

# Numbers of your own: from stdout, a file, a JSON path or a command.
# metrics:
#   rows: '(\d+) rows/s'
#   hits: {file: report.json, json: cache.hits}

# What to improve, and what must hold. Without these it is the time; for a server it is the CPU
# for each request, with p99 within 10% of today's and no more errors.
# minimize: cpu
# require:
#   - rss<=400Mi

# The answer must hold on so many times the input. Write 1 if this input is the largest there will be.
# growth: 10

# Shell lines that run once around the experiment, and around each run.
# setup: ./start-database.sh
# teardown: ./stop-database.sh
# prepare: rm -rf cache
# cleanup: rm -f out.tmp

# How long to go on.
# runs: 30
# confirm: 30
# budget: 10m

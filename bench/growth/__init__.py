"""Whether gotune's picks hold on ten times the input: run programs.py, run.py and table.py, in that order.

The scripts share only their files. This is a package so that mypy can tell them from those in bench/programs.
"""

"""Importing site after start-up finds its work done, and leaves the path as the program has it."""

import sys

print(type(exit).__name__, type(help).__name__, callable(copyright))
sys.path.append("relative")
before = sys.path[:]

import site

print(sys.path == before, site.PREFIXES[0] == sys.prefix)

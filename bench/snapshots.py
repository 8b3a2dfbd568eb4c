"""Kept for `python -m bench.snapshots`."""

from benchmarks.snapshots import main

if __name__ == "__main__":
    main()

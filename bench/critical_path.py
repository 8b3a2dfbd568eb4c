"""Kept for `python -m bench.critical_path`."""

from benchmarks.critical_path import main

if __name__ == "__main__":
    main()

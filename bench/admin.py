"""Kept for `python -m bench.admin`."""

from benchmarks.admin import main

if __name__ == "__main__":
    main()

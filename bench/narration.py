"""Kept for `python -m bench.narration`."""

from benchmarks.narration import main

if __name__ == "__main__":
    main()

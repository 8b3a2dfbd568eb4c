"""How fast the narration filter is, on text that arrives in 10-character chunks.

Run it from the project's root: .venv/bin/python -m benchmarks.narration [transcripts.jsonl]
"""

import json
import sys
import time
from pathlib import Path

from apps.narration import Filter

CHUNK = 10
SIZES = (100_000, 1_000_000)
ROUNDS = 7

PROSE = "The handler reads the port from the settings, and falls back to 8080 when it is unset. "
NARRATION = "Let me check how the worker loads its configuration. "
TEXTS = {
    "Plain prose": PROSE,
    "Code": "```python\ndef total(prices):\n    return sum(price.cents for price in prices)\n```\n",
    "Every second sentence narration": PROSE + NARRATION,
    "Nothing but narration": NARRATION,
    "Japanese": "このハンドラは設定からポートを読み込みます。次に、ワーカーの設定を確認します。",
    "Chinese": "处理程序从设置中读取端口，未设置时使用默认值。让我检查一下工作进程的配置。",
    "Announcements of 120 commas": "Let me check " + "a, " * 120 + "it is. ",
}


def megabytes_a_second(replies, patterns=()):
    chunked = [[text[i : i + CHUNK] for i in range(0, len(text), CHUNK)] for text in replies]
    best = min(cpu_seconds(chunked, patterns) for _ in range(ROUNDS))
    return len("".join(replies).encode()) / best / 1e6


def cpu_seconds(replies, patterns):
    start = time.process_time()
    for chunks in replies:
        narration = Filter(patterns)
        for chunk in chunks:
            narration.feed(chunk)
        narration.end_block(tool_follows=True)
    return time.process_time() - start


def report(name, text, patterns=()):
    speeds = (megabytes_a_second([text * (size // len(text))], patterns) for size in SIZES)
    print(f"{name:36}", *(f"{speed:10.2f}" for speed in speeds))


def main():
    print(f"{'MB/s, by characters in the reply':36}", *(f"{size:10,}" for size in SIZES))
    for name, text in TEXTS.items():
        report(name, text)
    report("Plain prose, with 5 extra patterns", PROSE, tuple(f"^Step {n}" for n in range(5)))
    for path in sys.argv[1:]:
        blocks = map(json.loads, Path(path).read_bytes().splitlines())
        replies = ["".join(segment["text"] for segment in block["segments"]) for block in blocks]
        print(f"{'Transcripts, a reply for each block':36} {megabytes_a_second(replies):10.2f}")


if __name__ == "__main__":
    main()

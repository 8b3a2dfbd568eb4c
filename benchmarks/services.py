"""Run PostgreSQL and Redis until standard input closes. One line of JSON says where they are."""

import json
import sys

import pytest

from tests.support.services import Services

if __name__ == "__main__":
    try:
        with Services() as services:
            pids = {"postgres": services.postgres.process.pid, "redis": services.redis.process.pid}
            print(json.dumps({"settings": services.env, "pids": pids}), flush=True)
            sys.stdin.read()
    except pytest.skip.Exception as missing:
        print(json.dumps({"skipped": missing.msg}))

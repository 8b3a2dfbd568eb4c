#!/usr/bin/env python
from agentchat.cli import main

if __name__ == "__main__":
    main()

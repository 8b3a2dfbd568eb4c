"""Usage: python3 receipt.py TOTAL PEOPLE"""

import sys

from money import to_cents, to_text
from split import shares


def receipt(amount, people):
    parts = shares(to_cents(amount), people)
    return f"{' + '.join(map(to_text, parts))} = {to_text(sum(parts))}"


if __name__ == "__main__":
    print(receipt(sys.argv[1], int(sys.argv[2])))

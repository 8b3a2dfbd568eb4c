"""A look into the product's database, which works while the product is dead."""

import sqlite3
from contextlib import closing

import psycopg


def read(product, query):
    if url := product.env.get("DATABASE_URL"):
        connection = psycopg.connect(url)
    else:
        # Read-only, or closing it would tidy up after the crash in the product's place.
        connection = sqlite3.connect(f"file:{product.data}/agentchat.sqlite3?mode=ro", uri=True)
    with closing(connection):
        return connection.execute(query).fetchall()

"""The server process: it prepares the database, serves, and carries out runs."""

"""The pages and their socket."""

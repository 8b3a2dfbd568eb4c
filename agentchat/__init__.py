import gc

# At Python 3.11's default of 700, a third of the time to start goes on collections.
gc.set_threshold(20_000)

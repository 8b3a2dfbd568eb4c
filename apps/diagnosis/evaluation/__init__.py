"""Small tasks that run through the real loop, and the programs that judge them."""

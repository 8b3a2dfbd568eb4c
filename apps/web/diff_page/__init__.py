"""The page of a conversation's whole change: its files, their lines, and comments on them."""

"""Who approved, denied, pushed or undid what."""

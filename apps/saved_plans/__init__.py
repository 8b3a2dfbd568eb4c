"""Plans that are kept as templates."""

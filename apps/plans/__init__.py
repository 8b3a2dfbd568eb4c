"""Plans: what was proposed, who approved it, and how far it has got."""

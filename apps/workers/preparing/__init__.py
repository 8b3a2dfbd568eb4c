"""Running projects' set-ups, and handing their results to the conversations that wait."""

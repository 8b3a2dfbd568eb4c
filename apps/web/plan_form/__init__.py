"""The form on a proposed plan's card: which steps to run, its placeholders and its budget."""

"""The form in which a person gives a plan the values that it lacks."""

"""`serve --demo`: a guided tour in which only the model is scripted."""

"""What the tests of set-ups share."""

from apps.projects.models import environments_folder

ENDLESS = "touch half-made; echo working; sleep 600"


def stored():
    return {folder.name for folder in environments_folder().glob("*")}

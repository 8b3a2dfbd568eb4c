"""Marks that say in which of a layer's forms a test runs. It must use the `layer_form` fixture.

The forms differ in how a command is shown its files and in how its changes are found. What becomes
of those changes is the same code for all, so a test of that needs no mark, and runs in an overlay.
"""

import pytest

from .repeats import first_is_quick

FORMS = ("overlay", "mounted copy", "swapped copy")
"""As on most servers, with an old bubblewrap, and under Landlock."""


def in_forms(*forms):
    return pytest.mark.parametrize("layer_form", first_is_quick(forms), indirect=True)


in_every_form = in_forms(*FORMS)
in_overlay_and_copy = in_forms("overlay", "swapped copy")
"""Both ways of finding changes, and both sandboxes. A mounted copy has one of each."""

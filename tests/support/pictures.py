from io import BytesIO

from PIL import Image


def drawn(colour, kind="png"):
    """Return the bytes of a picture, or of a PDF, that is all one colour."""
    Image.new("RGB", (120, 80), colour).save(output := BytesIO(), kind)
    return output.getvalue()

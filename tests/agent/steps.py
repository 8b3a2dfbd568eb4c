"""What a user sends and does in these tests."""

import base64
import io

from PIL import Image
from pypdf import PdfWriter

from tests.replays.commands import MATCHES, run


def picture(colour="red"):
    Image.new("RGB", (8, 8), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def pdf(pages):
    writer = PdfWriter()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def data_of(block):
    return base64.b64decode(block["source"]["data"])


def seen(model):
    return list(map(data_of, model.requests[-1].media.values()))


def outcomes(chat, *texts):
    return [chat.ask(text)["outcome"] for text in texts]


def summarise(chat):
    assert chat.call("POST", "/compact").status_code == 202
    return chat.settle()["outcome"]


def replays(chat):
    return run("replay", chat.id, "--check") == MATCHES

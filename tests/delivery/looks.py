"""The places where a user sees a conversation's changes."""

from io import BytesIO
from zipfile import ZipFile

from tests.support.downloads import body


def paths(chat):
    return chat.call("GET", "/pending").json()["paths"]


def tab(chat):
    return chat.person.browser.get(f"{chat.url}changes/").text


def zipped(chat):
    return ZipFile(BytesIO(body(chat.call("GET", "/zip")))).namelist()


def warning(chat):
    redirect = chat.person.press(f"{chat.url}delete/")["HX-Redirect"]
    return "" if redirect == "/" else chat.person.browser.get(redirect).text

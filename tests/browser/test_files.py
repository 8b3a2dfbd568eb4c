"""Pictures in the chat, previews and the editor."""

import select
import socket

import pytest
from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.pictures import drawn

from .chromium import DESKTOP, PHONE
from .pages import Conversation, button, log_in, problem, upload
from .probes import Unhurried, barriers

SALES = "Month;Sales\r\nJanuary;40\r\nFévrier;90\r\nMarch;130\r\n".encode("cp1252")
CHART = r"""LC_ALL=C awk -F';' '
BEGIN { print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"600\" height=\"150\">" }
NR > 1 { printf "<rect y=\"%d\" width=\"%d\" height=\"30\" fill=\"teal\"/>", NR * 40 - 60, $2 * 4 }
END { print "</svg>" }' attachments/sales.csv > 'sales chart.svg'"""
_COLOUR_AT = """async (image, [x, y]) => {
  await image.decode();
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  canvas.drawImage(image, 0, 0);
  return [...canvas.getImageData(x, y, 1, 1).data];
}"""
TEAL, CLEAR = [0, 128, 128, 255], [0, 0, 0, 0]
REACHING_OUT = """<html><head>
<meta http-equiv="refresh" content="1;url=AWAY/refresh"><base href="AWAY/">
<link rel="preconnect" href="AWAY"><link rel="dns-prefetch" href="AWAY">
<link rel="prefetch" href="AWAY/a"><link rel="prerender" href="AWAY/b">
<link rel="stylesheet" href="AWAY/a.css"><link rel="stylesheet" href="css/own.css">
<style>@import "AWAY/b.css"; p { background: url(AWAY/c) } a { background: image-set("AWAY/d" 1x) }
</style></head><body background="AWAY/e"><h1>Report</h1><img alt="Own" src="own.png"><p>Text</p>
<a href="AWAY/link" ping="AWAY/ping">Link</a> <a href="AWAY/tab" target="_blank">Tab</a>
<form action="AWAY/form"><button formaction="AWAY/button">Send</button></form>
<svg height="30"><a xlink:href="AWAY/svg"><text y="20">Drawn</text></a><image href="AWAY/f"/></svg>
<img src="AWAY/g" srcset="AWAY/h 1x"><video src="AWAY/i" poster="AWAY/j"></video>
<iframe src="AWAY/k"></iframe><iframe srcdoc="<link rel=preconnect href=AWAY>"></iframe>
<object data="AWAY/l"></object><embed src="AWAY/m">
<script>
const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:PORT" }] });
peer.createDataChannel("a"); peer.setLocalDescription(); fetch("AWAY/fetch");
document.querySelector("h1").textContent = "Ran";
</script>"""


def colour_at(image, x, y):
    return image.evaluate(_COLOUR_AT, [x, y])


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_csv_file_becomes_a_chart_in_the_chat(open_window, product, model, device):
    log_in(page := open_window(**device).tab(), "admin")
    conversation = Conversation.start(page, product, autonomy="auto")
    files = conversation.files
    said = "![Sales](sales chart.svg)\n\nSee [March](attachments/sales.csv:4)."
    answer = Unhurried(said + " It was the best month." * 300)
    model.say(Reply(Call("execute_command", command=CHART)), answer)
    conversation.attach(upload("sales.csv", SALES))

    conversation.send("Chart this")
    assert colour_at(conversation.draft.get_by_role("img", name="Sales"), 10, 30) == TEAL
    answer.finish()
    conversation.settle()

    (chart := conversation.messages.get_by_role("img", name="Sales")).scroll_into_view_if_needed()
    assert [colour_at(chart, 500, y) for y in (30, 110)] == [CLEAR, TEAL]
    assert barriers(page) == []
    page.get_by_role("link", name="March").click()
    expect(files.locator("mark")).to_have_text("March;130")
    button(files, "Preview").click()
    expect(files.get_by_role("cell")).to_contain_text(["Février", "90"])
    assert barriers(page) == []

    (conversation.workspace / "report.pdf").write_bytes(drawn("blue", "pdf"))
    button(files, "Workspace").click()
    files.get_by_role("button", name="report.pdf").click()
    assert colour_at(files.get_by_role("img", name="Page 1"), 99, 99)[2] > 250
    conversation.show("Changes")
    assert colour_at(conversation.changes.get_by_role("img", name="after"), 10, 30) == TEAL
    assert barriers(page) == []


@pytest.fixture
def listeners():
    """A TCP and a UDP socket on one port. Either is readable once anything has reached it."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        yield [tcp, udp]


def test_previewed_page_has_its_own_pictures_and_reaches_nothing(conversation, window, listeners):
    window.allow("Content Security Policy|^CSP: |sandbox")
    page, root, port = conversation.page, conversation.workspace, listeners[0].getsockname()[1]
    html = REACHING_OUT.replace("AWAY", "http://127.0.0.1:PORT").replace("PORT", str(port))
    (root / "report.html").write_text(html)
    (root / "own.png").write_bytes(drawn("red"))
    (root / "css").mkdir()
    (root / "css/own.css").write_text("h1 { color: teal; background: url(../own.png) }")
    conversation.show("Files")
    conversation.files.get_by_role("button", name="report.html").click()
    alone = window.tab(conversation.files.locator("iframe").get_attribute("src"))

    for preview in (page.frame_locator("iframe"), alone):
        heading = preview.get_by_role("heading", name="Report")
        expect(heading).to_have_css("color", "rgb(0, 128, 128)")
        assert "image/png" in heading.evaluate("h => getComputedStyle(h).backgroundImage")
        assert heading.evaluate("() => origin") == "null"
        assert preview.get_by_alt_text("Own").evaluate("image => image.naturalWidth") == 120
        for text in ("Link", "Tab", "Send", "Drawn"):
            preview.get_by_text(text, exact=True).click()
    assert select.select(listeners, [], [], 2)[0] == []  # longer than the refresh would wait

    # Its script does reach both when nothing holds it back.
    unguarded = page.context.browser.new_page()
    (root / "script.html").write_text(html[html.index("<script>") :])
    unguarded.goto((root / "script.html").as_uri())
    assert all(select.select([each], [], [], 20)[0] for each in listeners)
    unguarded.close()


def test_editor_keeps_what_was_typed_when_the_file_has_changed(conversation, window):
    window.allow_status(409)
    page, files, file = conversation.page, conversation.files, conversation.workspace / "a.txt"
    file.write_bytes(b"\r\none\r\n")
    conversation.show("Files")
    files.get_by_role("button", name="a.txt").click()
    button(files, "Edit").click()
    expect(box := files.get_by_role("textbox")).to_have_value("\none\n")
    box.fill("\none\n</textarea>\n")

    file.write_bytes(b"theirs")
    button(files, "Save").click()
    expect(problem(files)).to_contain_text("has changed since")
    page.once("dialog", lambda dialog: dialog.dismiss())
    button(files, "Workspace").click()
    conversation.show("Changes")
    conversation.show("Files")
    expect(box).to_have_value("\none\n</textarea>\n")
    assert barriers(page) == []

    file.write_bytes(b"\r\none\r\n")
    box.press("Control+s")
    expect(files.get_by_role("status")).to_contain_text("Saved")
    assert file.read_bytes() == b"\r\none\r\n</textarea>\r\n"
    conversation.show("Changes")
    button(conversation.changes, "Undo all of “Your edit of a.txt”").click()
    expect(conversation.changes).to_contain_text("Undone")
    assert file.read_bytes() == b"\r\none\r\n"

import shlex
import signal

from playwright.sync_api import expect

from tests.connectors.member import is_running
from tests.support import providers
from tests.support.product import Product

from .pages import button, log_in, problem, type_fields
from .probes import barriers_in_every_look

TOKEN = "good-token-of-the-admin"
# Outlives its input, so only agentchat's shutdown can end it.
SCRIPT = f"""
case $TOKEN in good*) ;; *) echo "Unknown token $TOKEN" >&2; exit 1;; esac
echo $$ > pid; {shlex.join(providers.COMMAND)}; [ -e linger ] && sleep 60
""".strip().replace("\n", "; ")


def define_provider(page):
    page.get_by_role("link", name="Add a provider").click()
    for label, value in {
        "Name:": "notes",
        "Description:": "The team’s shared notes.",
        "Categories:": "Docs, wiki",
        "Command:": shlex.join(["sh", "-c", SCRIPT]),
        "Ask users for:": "Access token",
        "Send it in:": "TOKEN",
    }.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Everyone may use it").check()
    page.get_by_label("Trust its read-only marks").check()
    with page.expect_navigation():
        button(page, "Save").click()


def test_from_defining_a_provider_to_the_shutdown_of_its_process(tmp_path, model, open_window):
    with Product(tmp_path, model.url) as product:
        product.add_user("admin", admin=True)
        window = open_window(product.url)
        window.allow_status(400)
        page = window.tab()
        log_in(page, "admin")
        page.goto("/connections/")
        define_provider(page)
        page.goto("/connections/")
        card = page.get_by_role("region", name="notes")
        field, state = card.get_by_label("Access token"), card.get_by_role("status")

        field.focus()
        type_fields(page, "wrong-token")
        expect(problem(card)).to_contain_text("Unknown token [credential]")
        expect(field).to_have_value("wrong-token")

        field.fill(TOKEN)
        field.press("Enter")
        expect(state).to_have_text("Connected")
        for summary in card.locator("summary").all():
            summary.click()
        rows = card.get_by_role("listitem")
        expect(rows.filter(has_text="notes__about")).to_contain_text("Read")
        expect(rows.filter(has_text="Add a <b>note</b>.")).to_contain_text("Write")
        expect(rows.filter(has_text="scalar was left out")).to_be_visible()
        assert barriers_in_every_look(page) == []
        assert TOKEN not in page.content()

        button(card, "Disconnect").click()
        expect(state).to_have_text("Not connected")
        field.fill(TOKEN)
        field.press("Enter")
        expect(state).to_have_text("Connected")

        page.close()  # or it would log its attempts to reconnect
        (pid,) = product.data.glob("providers/*/*/pid")
        pid.with_name("linger").touch()
        product.process.send_signal(signal.SIGTERM)
        assert product.process.wait(20) == 0
        assert not is_running(int(pid.read_text()))
        assert "token" not in product.log.read_text()


def test_signing_in_with_oauth(tmp_path, model, open_window):
    with providers.http_server("oauth") as origin, Product(tmp_path, model.url) as product:
        product.add_user("admin", admin=True)
        page = open_window(product.url).tab()
        log_in(page, "admin")
        page.goto("/admin/connectors/provider/add/")
        page.get_by_label("Name:", exact=True).fill("notes")
        page.get_by_label("URL:", exact=True).fill(f"{origin}/mcp")
        page.get_by_label("Users sign in with OAuth").check()
        page.get_by_label("Everyone may use it").check()
        with page.expect_navigation():
            button(page, "Save").click()
        page.goto("/connections/")
        card = page.get_by_role("region", name="notes")

        button(card, "Connect").click()
        button(page, "Deny").click()
        expect(card).to_contain_text("access was denied")

        button(card, "Connect").click()
        page.get_by_label("Name", exact=True).fill("admin")
        button(page, "Allow").click()
        expect(card.get_by_role("status")).to_have_text("Connected")
        expect(card).to_contain_text("notes__about")

        page.request.post(f"{origin}/control", data={"access": {}, "refresh": {}})
        button(card, "Refresh").click()
        expect(card.get_by_role("status")).to_have_text("Signed out")
        expect(button(card, "Connect again")).to_be_visible()
        assert "code=" not in page.url + product.log.read_text()
        page.close()  # or it would log its attempts to reconnect

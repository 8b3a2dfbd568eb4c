import pytest
from playwright.sync_api import expect

from tests.support import Call, Reply
from tests.support.gitea import Gitea
from tests.support.product import EMBEDDED, Product
from tests.support.waiting import eventually

from .pages import Conversation, button, log_in
from .probes import barriers_in_every_look


@pytest.fixture
def gitea(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def served(tmp_path, standin, gitea):
    trust = {"GIT_SSL_CAINFO": str(gitea.certificate), "no_proxy": "127.0.0.1"}
    settings = {**EMBEDDED, **trust, "AGENTCHAT_GIT_HOSTS": gitea.host}
    with Product(tmp_path, standin.url, **settings) as product:
        product.add_user("ada")
        yield product


def edit(old, new):
    return Reply(Call("update_file", path="cart.py", old_text=old, new_text=new))


def refresh_until(card, text):
    """The forge is asked at most every few seconds."""

    def is_shown():
        button(card, "Refresh").click()
        card.page.wait_for_timeout(500)
        return text in card.inner_text()

    eventually(is_shown, text)


def test_from_a_proposal_through_a_review_and_a_conflict_to_the_merge(
    served, gitea, open_window, model
):
    shop = gitea.repository({"cart.py": "import tax\ntotal = max(prices)\n"})
    log_in(page := open_window(served.url).tab(), "ada")
    page.goto("/accounts/")
    page.get_by_label("Access token").fill(gitea.token())
    page.keyboard.press("Enter")
    expect(button(page, f"Remove the token for {gitea.host}")).to_be_visible()
    conversation = Conversation.start(page, served, shop.url)
    why = "The total was the highest price. It is now the sum."
    proposal = Call("propose_delivery", title="Sum the prices", body=why, branch="fix/cart")
    model.say(edit("max", "sum"), Reply(proposal), Reply("The total is a sum now."))
    conversation.ask("Fix the total, and open a pull request.")

    page.get_by_role("link", name="Review and deliver…").click()
    expect(page.get_by_label("Description")).to_have_value(why)
    expect(page.locator("#commits")).to_contain_text("New commits")
    assert barriers_in_every_look(page) == []
    page.get_by_label("Title", exact=True).fill("Sum the cart’s prices")
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))
    button(page, "Push and open").click()

    card = page.get_by_role("region", name="Pull request")
    link = card.get_by_role("link", name="Sum the cart’s prices")
    expect(link).to_have_attribute("href", f"{shop.url}/pulls/1")
    expect(page.locator("#proposal")).to_have_count(0)
    shop.review("Nearly.", {"path": "cart.py", "new_position": 2, "body": "Round it to cents."})
    shop.report("lint", "success")
    shop.report("test", "failure", description="1 of 12 failed", target_url="https://ci.test/1")
    assert sum(url.endswith("/card/") for url in posts) <= 2, "redrawing must not start a refresh"
    refresh_until(card, "2 comments and 1 failed check")
    assert barriers_in_every_look(page) == []

    model.say(edit("sum(prices)", "round(sum(prices), 2)"), Reply("It is rounded now."))
    button(card, "Hand to the agent").click()
    expect(conversation.messages.last).to_have_text("It is rounded now.")
    expect(card).not_to_contain_text("Round it to cents.")
    card.get_by_role("link", name="Push to it…").click()
    button(page, "Push").click()
    expect(card).to_contain_text("No checks reported")
    assert len(shop.call("GET", "/pulls/1/commits")) == 2

    shop.replace("cart.py", "import tax\ntotal = max(prices) + tax.VAT\n")
    page.get_by_role("tab", name="Changes").click()
    changes = page.get_by_role("tabpanel", name="Changes")
    expect(changes).to_contain_text("The source has moved on.")
    expect(button(changes, "Try again")).to_be_hidden()
    button(changes, "Update from source").click()
    expect(changes).to_contain_text("The update left 1 conflict")
    assert barriers_in_every_look(page) == []
    both = "import tax\ntotal = round(sum(prices) + tax.VAT, 2)\n"
    model.say(
        Reply(Call("create_file", path="cart.py", content=both, overwrite=True)), Reply("Merged.")
    )
    button(changes, "Hand to the agent").click()
    expect(conversation.messages.last).to_have_text("Merged.")
    page.get_by_role("tab", name="Changes").click()
    changes.get_by_role("link", name="Review").click()
    expect(page.get_by_role("main")).to_contain_text("round(sum(prices) + tax.VAT, 2)")
    page.get_by_role("link", name="Push…").click()
    expect(page.locator("#commits")).to_contain_text("the branch gets what was merged")
    button(page, "Push").click()
    expect(page.get_by_role("status").filter(has_text="Pushed")).to_have_count(3)

    shop.merge()
    assert shop.text("cart.py") == both
    page.get_by_role("link", name="Back to the conversation").click()
    refresh_until(card, "Merged")

from playwright.sync_api import expect

from tests.support.plans import exact

from .pages import button, problem
from .probes import barriers, barriers_in_every_look


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def step(content):
    return exact("write", "create_file", path="{{PLACEHOLDER_file}}", content=content)


def send(page, method, url, body=None):
    token = next(each["value"] for each in page.context.cookies() if each["name"] == "csrftoken")
    response = page.request.fetch(url, method=method, data=body, headers={"X-CSRFToken": token})
    assert response.ok, response.text()
    return response.json()["id"] if body else None


def test_from_a_template_to_a_run_and_a_new_approval(page, window, product):
    window.allow_status(400)
    (source := product.sources / "nightly").mkdir()
    (source / "app.py").write_text("one\n")
    shop = {"name": "Nightly shop", "source": str(source)}
    project = send(page, "POST", f"{product.url}/v1/projects", shop)
    plan = {"goal": "Greet <b>everyone</b>", "steps": [step("Hello")]}
    file = {"format": "agentchat-template", "version": 1, "name": "Greeting", "plan": plan}
    template = send(page, "POST", f"{product.url}/v1/templates/import", file)

    page.goto(f"{product.url}/templates/{template}/")
    link(page, "Schedule it").click()
    page.get_by_label("Project", exact=True).select_option(label="Nightly shop")
    page.get_by_label("Times, as a cron line").fill("30 6 1 1 *")
    expect(page.locator("#times")).to_contain_text("At 06:30 on January 1")
    page.get_by_label("File", exact=True).fill("notes/")
    button(page, "Approve and schedule").click()
    expect(problem(page)).to_contain_text("File: notes/ names a folder.")
    assert barriers(page) == []
    page.get_by_label("File", exact=True).fill("hello.txt")
    button(page, "Approve and schedule").click()
    button(page, "Pause").click()
    button(page, "Resume").click()
    expect(page.get_by_text("The schedule is resumed.")).to_be_visible()
    address = page.url
    button(page, "Run now").click()
    page.wait_for_url("**/contexts/**")

    page.goto(f"{product.url}/inbox/")
    item = page.get_by_role("article").filter(has_text="Changes to look at")
    expect(item).to_contain_text("It changed 1 file.", timeout=20_000)
    assert barriers(page) == []
    item.get_by_role("button").click()
    expect(item).to_have_count(0)

    send(page, "POST", f"{product.url}/v1/templates/{template}/edit", {"steps": [step("Goodbye")]})
    page.goto(address)
    link(page, "See what changed").click()
    expect(page.get_by_role("region", name="What changed")).to_contain_text("Goodbye")
    assert barriers(page) == []
    button(page, "Approve this version").click()
    expect(page.get_by_role("region", name="Settings")).to_contain_text("Active")
    expect(page.get_by_role("region", name="Runs")).to_contain_text("Completed")
    assert barriers_in_every_look(page) == []

    link(page, "All schedules").click()
    expect(link(page, "Greeting")).to_be_visible()
    assert barriers(page) == []
    link(page, "Greeting").click()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="No schedules yet")).to_be_visible()
    # Other tests of this server expect no templates and no projects.
    for path in (f"templates/{template}", f"projects/{project}"):
        send(page, "DELETE", f"{product.url}/v1/{path}")

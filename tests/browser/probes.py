"""Ways to see what a glance at the page would miss."""

from pathlib import Path

from tests.support import Reply

from .chromium import DESKTOP, PHONE

_AXE = (Path(__file__).parent / "vendor" / "axe.min.js").read_text()
_VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""
_TOO_WIDE = """() => [...document.querySelectorAll("html, .workspace, .page, [class$=-scroll]")]
  .filter((box) => box.scrollWidth > box.clientWidth)
  .map((box) => `scrolls sideways: ${box.tagName}.${box.className}`)"""
# Attributes are sorted, as an update adds one after those that an element has.
_MARKUP = """(parts) => parts.map(function lines(node) {
  if (!node.tagName) return [node.textContent.trim().replace(/\\s+/g, " ")].filter(Boolean);
  const attributes = [...node.attributes].map(({ name, value }) => `${name}=${value}`).sort();
  const tag = `<${node.tagName} ${attributes.join(" ")}${node.checked ? " (checked)" : ""}>`;
  return [tag, ...[...node.childNodes].flatMap(lines), `</${node.tagName}>`];
})"""
_RECORD = """(element) => {
  const states = [element.textContent];
  const changes = { subtree: true, childList: true, characterData: true };
  new MutationObserver(() => states.push(element.textContent)).observe(element, changes);
  return states;
}"""


class Unhurried(Reply):
    """A reply that trickles until `finish`, so a test has all the time it needs in mid-answer."""

    def __init__(self, *parts, **options):
        super().__init__(*parts, pace=0.03, **options)

    def finish(self):
        self.pace = 0


class Recording:
    """Every text that an element holds from now on, however briefly, with spaces evened out."""

    def __init__(self, locator):
        self._states = locator.evaluate_handle(_RECORD)

    def states(self):
        return [" ".join(state.split()) for state in self._states.json_value()]


def markup(page):
    """Return all that a conversation's socket keeps up to date, in a form that compares."""
    parts = page.locator("#scroller, #controls, #activity, #heading, [aria-current]")
    return [line for lines in parts.evaluate_all(_MARKUP) for line in lines]


def barriers(page):
    """Return what axe-core objects to, and what scrolls sideways, in the page as it is."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE)
    return page.evaluate(_VIOLATIONS) + page.evaluate(_TOO_WIDE)


def barriers_in_every_look(page):
    looks = {"dark": ("dark", DESKTOP), "phone": ("light", PHONE), "light": ("light", DESKTOP)}
    found = []
    for name, (scheme, device) in looks.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(device["viewport"])
        found += [f"{name}: {barrier}" for barrier in barriers(page)]
    return found

// The ticks, values and budget of the plan that waits. Each edit goes into a draft, and the card is
// filled in from the draft whenever either changes: after a reload, a redraw, a new version, or an
// edit in another tab. apps/web/plan_form/history.py says which earlier steps a step replaces.

import { fieldsOf, inputOf, judge, typeInstead } from "./details.js";
import { draftKey, drop, load, save } from "./drafts.js";
import "./editor.js";

const thread = document.getElementById("messages");
let key, draft, card, plan;
// Once a stored draft is dropped, this page goes on showing its copy and never stores it again.
let droppedPlan, hasEnded;

const boxes = () => [...card.querySelectorAll("[name=step]")];
const fields = () => fieldsOf(card);
const budget = () => card.querySelector("[name=budget]");
const keepOf = (field) => field.querySelector(".keep input");
// A placeholder can have any name, "constructor" included.
const valueKey = (name) => `=${name}`;
const hasTyped = ({ values, budget }) => Object.keys(values).length > 0 || budget !== null;

function store() {
  if (draft.isEdited && draft.first !== droppedPlan && !hasEnded) save(key, draft);
}

function forget() {
  draft = null;
  drop((stored) => stored === key);
}

// Bring the draft up to the version on the card.
function advance(revision) {
  const { first, series, version, asked } = plan;
  if (draft?.first !== first) {
    forget();
    draft = { first, series, ticks: {}, values: {}, budget: null, offer: null };
  }
  if (draft.series !== series) {
    // This plan did not come from Refine, so what was typed for the last one is only offered.
    const { values, budget, version } = draft;
    if (hasTyped(draft)) draft.offer = { values, budget, version };
    Object.assign(draft, { series, values: {}, budget: null });
  }
  if (draft.asked !== asked.digest) {
    // Reviewers have been asked since, perhaps from another browser, and those terms are newer.
    for (const [step, tick] of Object.entries(asked.ticks)) {
      if (tick.version >= (draft.ticks[step]?.version ?? 0)) draft.ticks[step] = tick;
    }
    for (const name of asked.names) delete draft.values[valueKey(name)];
    if (asked.budget) draft.budget = null;
  }
  Object.assign(draft, { version, revision, asked: asked.digest });
  store();
}

// Return the choice that leaves a step out. One about the step itself outranks its forerunners'.
function refusal(box) {
  const [own, ...earlier] = plan.keys[box.value].map((step) => draft.ticks[step]);
  const refusals = (own ? [own] : earlier).filter((tick) => tick && tick.state !== "in");
  refusals.sort((a, b) => b.version - a.version);
  return refusals.find(({ state }) => state === "out") ?? refusals[0];
}

function setTick(box, state) {
  draft.ticks[plan.keys[box.value][0]] = { state, version: plan.version };
}

// A step comes after those that it depends on, so one pass settles every box. A blocked step can't
// be unticked by hand, so it comes back only with a tick on the card, not with a new version.
function showTicks({ byHand = false } = {}) {
  const out = new Set();
  for (const box of boxes()) {
    const isBlocked = box.dataset.after.split(" ").some((number) => out.has(number));
    if (isBlocked && !refusal(box)) setTick(box, "blocked");
    if (byHand && box.disabled && !isBlocked && refusal(box)?.state === "blocked") {
      setTick(box, "in");
    }
    const reason = refusal(box);
    if (reason) out.add(box.value);
    box.disabled = isBlocked;
    box.checked = !reason;
    const isCarried = !isBlocked && reason?.version < plan.version;
    const note = box.closest(".step").querySelector(".carried");
    say(note, isCarried ? `You left this out of version ${reason.version}.` : "");
  }
}

function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Setting a value moves the caret, and empties a picker that is half filled in.
function put(input, text) {
  if (input.value !== text) input.value = text;
}

function showValues() {
  const filled = fields().filter((field) => draft.values[valueKey(field.dataset.name)]);
  for (const field of filled) {
    const { text, isKept, isTyped } = draft.values[valueKey(field.dataset.name)];
    const input = inputOf(field);
    if (isTyped && input.type === "datetime-local") input.type = "text";
    put(input, text);
    // In this version the field may be a picker or a menu that has no place for the text.
    if (input.value !== text && input.matches("select")) input.value = "";
    else if (text && !input.value) Object.assign(input, { type: "text", value: text });
    if (keepOf(field)) keepOf(field).checked = isKept;
  }
  if (budget() && draft.budget !== null) put(budget(), draft.budget);
  judge(card, filled);
}

function showOffer() {
  const offer = card.querySelector(".typed-before");
  if (!offer) return;
  const { values = {}, budget: sum = null, version } = draft.offer ?? {};
  const parts = [];
  if (fields().some(({ dataset }) => values[valueKey(dataset.name)])) parts.push("values");
  if (budget() && sum !== null) parts.push("budget");
  offer.hidden = !parts.length;
  const words = `Use the ${parts.join(" and ")} from version ${version}`;
  say(offer.querySelector("button"), parts.length ? words : "");
}

function remember(input) {
  const field = input.closest(".details .field");
  if (input.name === "step") {
    setTick(input, input.checked ? "in" : "out");
    showTicks({ byHand: true });
  } else if (field) {
    const { value: text, type } = inputOf(field);
    const isKept = Boolean(keepOf(field)?.checked);
    const isTyped = type === "text" && Boolean(field.querySelector(".as-text"));
    draft.values[valueKey(field.dataset.name)] = { text, isKept, isTyped };
  } else {
    draft.budget = input.value;
  }
  draft.isEdited = true;
  store();
}

// Find the card that has a form, if there is one, and have the draft match the newest plan.
function find() {
  const newest = [...thread.querySelectorAll(".plan[data-revision]")].at(-1);
  card = null;
  if (!newest) return;
  const { owner, conversation, status } = newest.dataset;
  const revision = Number(newest.dataset.revision);
  if (!key) draft = load((key = draftKey(owner, conversation)));
  // A tab that has lost its socket must not take the draft back to an older plan.
  const isBehind = revision < draft?.revision;
  if (!isBehind && !["proposed", "superseded"].includes(status)) forget();
  const described = newest.querySelector("[data-history]");
  if (!described) return;
  const shown = JSON.parse(described.dataset.history);
  if (isBehind && shown.first !== draft.first) return;
  [card, plan] = [described, shown];
  if (!isBehind && (revision !== draft?.revision || plan.first !== draft.first)) advance(revision);
}

function show() {
  find();
  if (!card) return;
  showTicks();
  showValues();
  showOffer();
}

function restore() {
  show();
  if (card) store();
}

thread.addEventListener("input", ({ target }) => card?.contains(target) && remember(target));

thread.addEventListener("click", ({ target }) => {
  if (!card?.contains(target)) return;
  if (target.matches(".as-text")) remember(typeInstead(target.closest(".field")));
  if (!target.matches(".typed-before button")) return;
  Object.assign(draft.values, draft.offer.values);
  Object.assign(draft, { budget: draft.offer.budget ?? draft.budget, offer: null });
  restore();
  card.closest("[data-card]").focus({ preventScroll: true });
});

thread.addEventListener("htmx:after:settle", ({ target }) => {
  if (target === thread || target.matches("[id^=plan-]")) restore();
});
document.addEventListener("prepended", restore);

addEventListener("storage", (event) => {
  if (!key || event.key !== key) return;
  const stored = load(key);
  if (stored) {
    draft = stored;
    show();
  } else if (event.oldValue) {
    droppedPlan = JSON.parse(event.oldValue).draft.first;
  }
});

document.getElementById("socket").addEventListener("ended", () => {
  hasEnded = true;
  drop((stored) => stored === key);
});

// On a slow connection the card can be edited before this module has loaded.
function isEdited(input) {
  if (input.type === "checkbox") return input.checked !== input.defaultChecked;
  if (input.matches("select")) return !input.selectedOptions[0].defaultSelected;
  return input.value !== input.defaultValue;
}

find();
const early = [...(card?.querySelectorAll("[name]") ?? [])].filter(isEdited);
for (const [input, checked] of early.map((input) => [input, input.checked])) {
  input.checked = checked; // Remembering one tick redraws the others.
  remember(input);
}
restore();

// Every page works without this. It adds the theme switch, quicker filters, chart tips and live updates.
"use strict";

const root = document.documentElement;

// Before the first paint, so that the other theme never flashes.
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

// An arrow key changes a closed list at every step, so only a pointer's choice applies at once.
let isPointing = false;
addEventListener("pointerdown", () => (isPointing = true));
addEventListener("keydown", () => (isPointing = false));
addEventListener("change", ({ target }) => {
  if (isPointing && target.matches(".filters select")) target.form.requestSubmit();
});

// Back may bring a page out of memory, with the choice that led away from it.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  document.activeElement?.closest(".filters :focus")?.blur();
  for (const form of document.querySelectorAll(".filters")) form.reset();
});

// The second click of a double click may land on the next page, where Retry has taken the place of Cancel.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] :is(button, .button)")) event.preventDefault();
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}
addEventListener("click", ({ target }) => closeMenus(target));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

function enliven(chart) {
  const points = [...chart.querySelectorAll(".point")];
  const tip = chart.querySelector(".tip");

  function describe({ target }) {
    const point = target.closest(".point");
    tip.hidden = !point;
    if (!point) return;
    tip.textContent = point.getAttribute("aria-label");
    const mark = point.querySelector(".mark").getBoundingClientRect();
    const x = mark.x - chart.getBoundingClientRect().x;
    tip.style.left = `${Math.max(0, x > chart.clientWidth / 2 ? x - tip.offsetWidth - 12 : x + 20)}px`;
  }

  function step(event) {
    const now = points.indexOf(event.target);
    const next = points[{ ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: points.length - 1 }[event.key]];
    if (!next || event.altKey) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }

  chart.addEventListener("pointerover", describe);
  chart.addEventListener("focusin", describe);
  chart.addEventListener("keydown", step);
  for (const name of ["pointerleave", "focusout"]) chart.addEventListener(name, () => (tip.hidden = true));
}

// Live updates: fetch this very page again, and take over those of its marked regions that have changed.
// A table is a region of its own within its card, so that it goes on while a filter has the focus.
const PATIENCE_MS = 15_000;
const lastSeen = new Map();

function isInUse(region) {
  if (region.matches(":active")) return true; // A button that is replaced while it is held down gets no click.
  const isChoosing = region.contains(document.activeElement) && document.activeElement.matches("select, input");
  return isChoosing || (!getSelection().isCollapsed && getSelection().containsNode(region, true));
}

function takeOver(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const sameLink = `a[href="${CSS.escape(focused?.getAttribute("href") ?? "")}"]`;
  const anchor = focused?.closest("[id]").id;
  const wasOpen = new Map([...region.querySelectorAll("details[id]")].map((each) => [each.id, each.open]));
  lastSeen.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  for (const each of region.querySelectorAll("details[id]")) each.open = wasOpen.get(each.id) ?? each.open;
  if (!focused) return;
  const around = document.getElementById(anchor);
  (region.querySelector(sameLink) ?? around?.querySelector("summary") ?? around)?.focus({ preventScroll: true });
}

// Only a change is written, so that a screen reader says it once.
function tell(trouble) {
  const notice = document.getElementById("connection");
  if (notice.dataset.trouble === trouble) return;
  notice.dataset.trouble = trouble;
  notice.innerHTML = trouble && document.getElementById(`if-${trouble}`).innerHTML;
}

async function refresh() {
  const response = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) return tell("signed-out");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !("refreshSeconds" in page.body.dataset)) return tell("unreachable");
  tell("signedIn" in document.body.dataset && !("signedIn" in page.body.dataset) ? "signed-out" : "");
  if (response.redirected) history.replaceState(null, "", response.url); // A first ranking completes the address.
  let isBehind = false;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.innerHTML === lastSeen.get(region.id)) continue;
    if (isInUse(region)) isBehind = true;
    else takeOver(region, fresh);
  }
  if (!isBehind) document.body.dataset.refreshSeconds = page.body.dataset.refreshSeconds;
}

async function stayLive() {
  for (const region of document.querySelectorAll("[data-live]")) lastSeen.set(region.id, region.innerHTML);
  while (Number(document.body.dataset.refreshSeconds)) {
    await new Promise((wake) => setTimeout(wake, 1000 * document.body.dataset.refreshSeconds));
    if (!document.hidden) await refresh().catch(() => tell("unreachable"));
  }
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.querySelectorAll(".chart").forEach(enliven);
  stayLive();
});

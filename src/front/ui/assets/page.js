// @ts-check
// Shortcuts, copying, and signs of waiting. Every page also works without this script.

const POLL_MILLISECONDS = 500;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** A key that follows a shortcut this soon, and can continue a word, shows that the shortcut began a sentence. */
const TYPING_MILLISECONDS = 150;
const START_OF_WORD = /^(a[a-z ]|[cnrw][aeiouy]|[cw][hlr])$/;

/** The shortcut that has just moved the focus.
 * @type {KeyboardEvent | null} */
let shortcut = null;
addEventListener("focusout", () => (shortcut = null));

/** The button that was selected before its note was typed.
 * @type {HTMLElement | null} */
let selected = null;

/** @type {(first: KeyboardEvent, second: KeyboardEvent) => boolean} */
const beginsSentence = (first, second) =>
  "sq".includes(first.key) || (second.timeStamp - first.timeStamp < TYPING_MILLISECONDS && START_OF_WORD.test(first.key + second.key));

addEventListener("keydown", (event) => {
  const { key } = event;
  const [focused, last] = [/** @type {HTMLElement} */ (event.target), shortcut];
  if (key !== "Shift") shortcut = null;
  if (key === "Escape") return focused.blur();
  if (key === "Enter" && event.repeat && !focused.matches("textarea")) return event.preventDefault();
  if (selected && focused.matches("textarea") && ["Enter", "Tab"].includes(key) && !event.shiftKey) {
    event.preventDefault();
    return selected.focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || [...key].length > 1) return;
  if (!last && (focused.matches("textarea, select, input:not([type=checkbox])") || key === " ")) return;

  const items = all("[data-item]");
  const step = { j: 1, k: -1 }[key];
  const target = step ? items[items.indexOf(focused) + step] : all("[data-key]").find((element) => element.dataset.key === key);
  const note = document.querySelector("textarea[data-key]");
  if (target && !last) {
    event.preventDefault();
    // Where a note can be typed, a key only moves the focus, so that no single stroke decides or leaves anything.
    if (!step && !note && target.matches("a")) target.click();
    else target.focus();
    if (note) shortcut = event;
  } else if (note instanceof HTMLTextAreaElement) {
    // Anything else is a note that was begun in the wrong place.
    event.preventDefault();
    const start = last && beginsSentence(last, event) ? last.key : "";
    note.value += start + key;
    selected = !start && focused.matches("button[data-key]") ? focused : null;
    note.focus();
    note.selectionStart = note.value.length;
  }
});

// A list goes on from the row that was opened.
all("[data-item]").forEach((item, index) => item.addEventListener("click", () => history.replaceState({ index }, "")));
addEventListener("pageshow", () => (all("[data-item]")[history.state?.index] ?? all(":target [data-item]")[0])?.focus());

for (const note of document.querySelectorAll("textarea#note")) {
  if (!(note instanceof HTMLTextAreaElement)) continue;
  const name = `note on ${all("[name=claim]")[0]?.getAttribute("value")}`;
  note.value ||= sessionStorage.getItem(name) ?? "";
  sessionStorage.removeItem(name);
  all("[data-carries-note]").forEach((link) => link.addEventListener("click", () => sessionStorage.setItem(name, note.value)));
}

/** A part of the page as it is now, or null, with a warning, if the server has gone or no longer knows this tab.
 * @type {(name: string) => Promise<string | null>} */
async function ask(name) {
  const answer = await fetch(name).catch(() => null);
  for (const warning of all("[data-cut-off]")) {
    warning.hidden = answer?.ok ?? false;
    warning.scrollIntoView({ block: "nearest" });
  }
  return answer?.ok ? answer.text() : null;
}

for (const form of document.forms) {
  const [busy] = all("[data-busy]", form);
  if (!busy) continue;
  let isReachable = false;
  addEventListener("pageshow", () => (busy.hidden = true));
  form.addEventListener("submit", async (event) => {
    // Enter in a field leads to the form's button, and a second one presses that.
    if (event.submitter?.hidden) return all("button.admit", form)[0]?.focus();
    if (isReachable) return;
    event.preventDefault();
    if (!busy.hidden) return;
    busy.hidden = false;
    // Posting to a server that has gone would leave this page, and lose what was written on it.
    isReachable = (await ask("icon.svg")) !== null;
    if (isReachable) form.requestSubmit(event.submitter);
    else busy.hidden = true;
    isReachable = false;
  });
}

/** Where each button that decides stood when it was last looked at.
 * @type {Map<HTMLElement, string>} */
const places = new Map();

/** Starts the stylesheet's pause again for each such button that has moved on the screen. */
function disarmMoved() {
  for (const button of all("button[name=act], button[name=replaces]")) {
    const { x, y } = button.getBoundingClientRect();
    const place = `${Math.round(x + scrollX)} ${Math.round(y + scrollY)}`;
    if (places.get(button) !== place) {
      button.style.animation = "none";
      button.getAnimations();
      button.style.animation = "";
    }
    places.set(button, place);
  }
}
// Whatever moves a button changes the size of something, and observers run before the move is drawn.
const resizes = new ResizeObserver(disarmMoved);
all("main, main > *, main form, main section").forEach((box) => resizes.observe(box));
addEventListener("pageshow", (event) => event.persisted && (places.clear(), disarmMoved()));

// The browser may bring a page back from its memory, with a refusal that no longer holds.
addEventListener("pagehide", () => all("[data-once]").forEach((notice) => notice.remove()));

/** Follows the acts that are under way. It touches nothing until one moves on, so that the focus stays. */
async function watch() {
  if (!all("[data-waiting], [data-pending]").length) return;
  const [shown] = all("#notices");
  const [now] = all("#notices", new DOMParser().parseFromString((await ask("notices")) ?? "", "text/html"));
  if (!now) return;
  if (now.dataset.changes !== shown.dataset.changes) {
    if (all("[data-waiting]").length) return location.replace(location.href);
    shown.dataset.changes = now.dataset.changes;
    shown.replaceChildren(...now.childNodes);
  }
  setTimeout(watch, POLL_MILLISECONDS);
}
watch();

for (const id of all("[data-copy]")) {
  const text = id.textContent ?? "";
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" });
  button.ariaLabel = `Copy ${text}`;
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(id);
      button.textContent = "Selected";
    }
  });
  id.after(button);
}

// @ts-check
// Shortcuts, copying, and signs of waiting. Every page also works without this script.

const POLL_MILLISECONDS = 500;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** The shortcut that has just moved the focus to a button. It may yet turn out to begin a sentence. */
let selectingKey = "";
addEventListener("focusout", () => (selectingKey = ""));

addEventListener("keydown", (event) => {
  const { key } = event;
  const focused = /** @type {HTMLElement} */ (event.target);
  if (key === "Escape") return focused.blur();
  if (key === "Enter" && event.repeat && !focused.matches("textarea")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || [...key].length > 1) return;
  if (focused.matches("textarea, select, input:not([type=checkbox])") || (key === " " && !selectingKey)) return;

  const items = all("[data-item]");
  const step = { j: 1, k: -1 }[key];
  const target = step ? items[items.indexOf(focused) + step] : all("[data-key]").find((element) => element.dataset.key === key);
  const note = document.querySelector("textarea[data-key]");
  if (target && !selectingKey) {
    event.preventDefault();
    // A key only moves to a button, so that no single stroke decides anything.
    if (!step && target.matches("a")) target.click();
    else target.focus();
    if (target.matches("button")) selectingKey = key;
  } else if (note instanceof HTMLTextAreaElement) {
    // Anything else is a note that was begun in the wrong place.
    event.preventDefault();
    note.value += selectingKey + key;
    note.focus();
    note.selectionStart = note.value.length;
  }
});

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
    if (event.submitter?.hidden || isReachable) return;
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

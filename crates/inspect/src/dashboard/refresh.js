// Keeps a page up to date. It changes only the nodes that differ, so focus, scroll and selections stay.

const REFRESH_MILLISECONDS = 5000;
const TIMEOUT_MILLISECONDS = 30000;

const pause = /** @type {HTMLButtonElement} */ (document.getElementById("pause"));
const cut = /** @type {HTMLElement} */ (document.getElementById("cut"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let isPaused = new URLSearchParams(location.search).has("paused");

/**
 * Nodes with the same key stand for the same thing, however their content has changed.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  const own = node instanceof Element ? node.id || node.getAttribute("data-key") : null;
  return `${node.nodeName} ${own ?? ""}`;
}

/**
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 * @returns {void}
 */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  // Someone may be filling the form in.
  const isInUse = shown instanceof HTMLFormElement && shown.contains(document.activeElement);
  if (isInUse || shown.isEqualNode(fresh)) return;

  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const left = [...shown.childNodes];
  for (const child of wanted) {
    const index = left.findIndex((it) => keyOf(it) === keyOf(child));
    if (index < 0) {
      shown.insertBefore(child, left[0] ?? null);
      continue;
    }
    for (const passed of left.splice(0, index)) passed.remove();
    update(/** @type {ChildNode} */ (left.shift()), child);
  }
  for (const gone of left) gone.remove();
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!fresh) throw new Error("the answer is no page of the dashboard");
  const focused = document.activeElement;
  const address = focused?.getAttribute("href");
  update(main, fresh);
  // A row that has moved down is made anew.
  if (focused && !focused.isConnected) {
    const links = [...main.querySelectorAll("a")];
    links.find((it) => it.getAttribute("href") === address)?.focus({ preventScroll: true });
  }
}

/** @returns {Promise<void>} */
async function keepUp() {
  if (!isPaused && !document.hidden) {
    cut.hidden = await refresh().then(
      () => true,
      () => false,
    );
  }
  setTimeout(keepUp, REFRESH_MILLISECONDS);
}

/** @returns {void} */
function showPause() {
  pause.hidden = false;
  pause.textContent = isPaused ? "Resume" : "Pause";
}

pause.addEventListener("click", () => {
  isPaused = !isPaused;
  showPause();
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});

showPause();
setTimeout(keepUp, REFRESH_MILLISECONDS);

// Conveniences only: every link and form works without this.

const REFRESH_MILLISECONDS = 3000;

/**
 * Swaps in the server's newest list, and leaves the keyboard where it was.
 * @param {HTMLElement} listings
 */
async function refresh(listings) {
  const response = await fetch(location.href);
  if (response.redirected) {
    location.assign(response.url);
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(listings.id);
  if (!fresh) throw new Error(`the server answered ${response.status}`);
  const places = document.querySelector("select[name=repository]");
  for (const option of page.querySelectorAll("select[name=repository] option")) {
    if (![...(places?.children ?? [])].some((known) => known.isEqualNode(option))) places?.append(option);
  }
  if (fresh.isEqualNode(listings)) return;
  const focused = listings.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : null;
  listings.replaceChildren(...fresh.childNodes);
  [...listings.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/**
 * @param {HTMLElement} listings
 * @param {HTMLElement} warning
 */
async function keepFresh(listings, warning) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
    if (document.hidden) continue;
    warning.hidden = await refresh(listings).then(
      () => true,
      () => false,
    );
  }
}

/**
 * Makes the button say how many writes it approves.
 * @param {Element} form
 */
function countTicks(form) {
  const button = form.querySelector("button");
  if (!button || !form.querySelector("[type=checkbox]")) return;
  const update = () => {
    const count = form.querySelectorAll(":checked:enabled").length;
    button.disabled = count === 0;
    button.textContent = count === 0 ? "Tick what you approve" : `Approve ${count} ${count === 1 ? "write" : "writes"}`;
  };
  form.addEventListener("change", update);
  // Going back restores the ticks with no event.
  addEventListener("pageshow", update);
  update();
}

const [listings, warning] = [document.getElementById("listings"), document.getElementById("connection")];
if (listings && warning) void keepFresh(listings, warning);

for (const form of document.querySelectorAll("[data-decision=approve]")) countTicks(form);

for (const form of document.querySelectorAll("form")) {
  form.addEventListener("submit", () => form.setAttribute("aria-busy", "true"));
  addEventListener("pageshow", () => form.removeAttribute("aria-busy"));
  form.addEventListener("keydown", (event) => {
    const isShortcut = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (isShortcut && event.target instanceof HTMLTextAreaElement) form.requestSubmit();
  });
}

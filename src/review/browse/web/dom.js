// Builds elements. A string only ever becomes a text node, so nothing from a tree or a model can become markup.

/** Controls, and the marks that reorder or hide the text around them. */
const ACTIVE = /[^\P{Cc}\t\n]|[\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function inert(text) {
  return text.replace(ACTIVE, (letter) => `‹U+${letter.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * An attribute that is null or undefined is left out, and one named `on…` is a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes or only a class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child instanceof Node) return [child];
    return child === false || child == null || child === "" ? [] : [inert(String(child))];
  });
}

/**
 * Replaces what is in an element. If the focus was in it, it goes to the control that has taken that one's place.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren(...nodes(children));
  if (!focused || focused.isConnected) return;
  /** @param {Element} control */
  const name = (control) => control.getAttribute("data-key") ?? control.textContent;
  const heir = [...element.querySelectorAll(focused.tagName)].find((control) => name(control) === name(focused));
  const fallback = element.closest("[tabindex]");
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  else if (fallback instanceof HTMLElement) fallback.focus({ preventScroll: true });
}

/**
 * A browser forgets how far an element was scrolled when it leaves the screen.
 * Returns a function that scrolls it to where it last was while it showed the page of that name.
 * @param {HTMLElement} scroller
 */
export function keepsScroll(scroller) {
  /** @type {Map<string, number>} */
  const tops = new Map();
  let shown = "";
  const note = () => scroller.offsetParent && tops.set(shown, scroller.scrollTop);
  // A link that is followed at once leaves no time for the event of the scroll that led to it.
  for (const event of ["scroll", "click"]) scroller.addEventListener(event, note);
  return (name = "") => {
    const isInPlace = name === shown && scroller.scrollTop > 0;
    shown = name;
    if (!isInPlace) scroller.scrollTop = tops.get(name) ?? 0;
  };
}

const ICONS = {
  chevron: "M6 4l4 4-4 4",
  folder: "M2 4a1 1 0 011-1h3l2 2h5a1 1 0 011 1v6a1 1 0 01-1 1H3a1 1 0 01-1-1z",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  function: "M11 2.5C8 2 8.5 4 8 8s0 6-3 5.5M5.5 7h5",
  project: "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5L8 8l5.5-3M8 8v6",
  module: "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
  namespace: "M6 2.5C3 2.5 6 8 2.5 8 6 8 3 13.5 6 13.5M10 2.5c3 0 0 5.5 3.5 5.5-3.5 0-.5 5.5-3.5 5.5",
  shield: "M8 1.5l5.5 2v4c0 3.5-2.5 6-5.5 7-3-1-5.5-3.5-5.5-7v-4zM8 5v3.5M8 10.8v.2",
  check: "M3 8.5l3.5 3.5L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  stop: "M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5zM8 5v3.5M8 10.8v.2",
  info: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 7.5V11M8 5v.2",
  question: "M5.5 6a2.5 2.5 0 113.5 2.3c-.7.3-1 .8-1 1.7M8 12.8v.2",
  clock: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3l2 1.5",
  half: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 2v12M10 3v10M12 4.5v7",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 100 3.4 1.7 1.7 0 000-3.4z",
  barred: "M8 2a6 6 0 100 12A6 6 0 008 2zM4 12l8-8",
  dash: "M5 8h6",
  plus: "M4 8h8M8 4v8",
  target: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 7a1 1 0 100 2 1 1 0 000-2z",
  spinner: "M8 2a6 6 0 106 6",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5L14 14",
  copy: "M6 6h7.5v7.5H6zM10 6V2.5H2.5V10H6",
  branch:
    "M4.5 2v8.5M4.5 10.5a1.7 1.7 0 100 3.4 1.7 1.7 0 000-3.4M11.5 2.5a1.7 1.7 0 100 3.4 1.7 1.7 0 000-3.4M11.5 6c0 3-7 2-7 4.5",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  keys: "M1.5 4h13v8h-13zM4.5 7h.1M8 7h.1M11.5 7h.1M5.5 9.7h5",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 */
export function button(label, onclick, style = "") {
  return h("button", { type: "button", class: style, onclick: () => onclick() }, label);
}

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function iconButton(name, label, onclick) {
  const attributes = { type: "button", class: "quiet square", "aria-label": label, title: label, "data-key": label };
  return h("button", { ...attributes, onclick: () => onclick() }, icon(name));
}

export const toast = h("div", { class: "toast", role: "status" });
let toastTimer = 0;

/** @param {string} text shown for a moment, and read out */
export function announce(text) {
  fill(toast, text);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => fill(toast), 5000);
}

/**
 * @param {string} text
 * @param {string} confirmation
 */
export function copy(text, confirmation) {
  return navigator.clipboard.writeText(text).then(
    () => announce(confirmation),
    () => announce("The browser would not let this page copy. Allow it the clipboard, and try again."),
  );
}

/** @param {string} text */
export function command(text) {
  const copier = iconButton("copy", `Copy ${text}`, () => copy(text, "Copied the command."));
  return h("div", "command", h("code", {}, text), copier);
}

/**
 * What stands where there is nothing yet.
 * @param {string} title
 * @param {Child} text
 * @param {Child[]} more
 */
export function empty(title, text, ...more) {
  return h("div", "empty", h("p", "empty-title", title), h("p", {}, text), more);
}

/**
 * @param {"warn" | "bad" | "info"} tone
 * @param {Child[]} children
 */
export function banner(tone, ...children) {
  const sign = /** @type {const} */ ({ warn: "warning", bad: "stop", info: "info" })[tone];
  return h(
    "div",
    { class: `banner ${tone}`, role: tone === "bad" ? "alert" : null },
    icon(sign),
    h("div", {}, children),
  );
}

/**
 * @param {unknown} error
 * @param {() => unknown} [retry]
 */
export function failure(error, retry) {
  return banner("bad", h("p", "prose", prose(messageOf(error))), retry && button("Retry", retry));
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A model's words. Only backticks and bold mean anything in them.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("strong", {}, part.slice(2, -2));
  });
}

/** @param {[string, Child][]} pairs of which those without a value are left out */
export function facts(pairs) {
  const pair = (/** @type {[string, Child]} */ [name, value]) => [
    h("dt", {}, name),
    h("dd", "prose", typeof value === "string" ? prose(value) : value),
  ];
  return h("dl", "facts", pairs.filter(([, value]) => value).map(pair));
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const head = h("tr", {}, ...headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((cells) => h("tr", {}, ...cells.map((cell) => h("td", {}, cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

/**
 * A long list, drawn a hundred at a time.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Child} draw
 * @returns {Child}
 */
export function batched(items, draw) {
  const rest = items.slice(100);
  const place = h("div", { tabindex: -1 });
  if (rest.length) place.append(button(`Show more (${rest.length} left)`, () => fill(place, batched(rest, draw))));
  return [items.slice(0, 100).map(draw), rest.length > 0 && place];
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} instant */
export function when(instant) {
  const text = new Date(instant).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: instant }, text);
}

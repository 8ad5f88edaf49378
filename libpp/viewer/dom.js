// Building elements. Names from the profile only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
export function quiet(text) {
  return make("span", { className: "quiet" }, text);
}

/** @param {(Node | string)[]} parts */
export function note(...parts) {
  return make("p", { className: "note" }, ...parts);
}

/**
 * @param {string} text
 * @param {() => void} follow
 */
export function link(text, follow) {
  const button = make("button", { className: "link" }, text);
  // It may be in a row that has an action of its own.
  button.onclick = (event) => {
    event.stopPropagation();
    follow();
  };
  return button;
}

/** @param {string} colour The name of a variable in page.css. */
export function swatch(colour, title = colour) {
  const element = make("span", { className: "swatch", title });
  element.style.background = `var(--${colour})`;
  return element;
}

/**
 * Replace the content of `parent`, keeping the keyboard's focus on the element
 * that has the same `data-key`.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, ...children) {
  const active = document.activeElement;
  const key = parent.contains(active) && active?.getAttribute("data-key");
  parent.replaceChildren(...children);
  if (!key) return;
  const heir = parent.querySelector(`[data-key="${CSS.escape(key)}"]`) ??
    parent.querySelector('tr[tabindex="0"]');
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

// Writing to the page. Everything goes in as text: the page's policy forbids markup from strings.

export const byId = (id) => document.getElementById(id);

/** Children may be elements or strings. */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setBar(bar, share) {
  const percent = String(Math.round(100 * clamp(share, 0, 1)));
  if (bar.getAttribute("aria-valuenow") === percent) return;
  bar.setAttribute("aria-valuenow", percent);
  bar.firstElementChild.style.transform = `scaleX(${percent / 100})`;
}

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

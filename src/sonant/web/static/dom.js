// Writing to the page. Everything goes in as text: the page's policy forbids markup from strings.

export const byId = (id) => document.getElementById(id);

/** Children may be elements or strings. */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Fill a list with [value, text] pairs. Its choice stays if that is still there. */
export function setOptions(select, options, choice = select.value) {
  const present = [...select.options].map(({ value, text }) => [value, text]);
  if (JSON.stringify(present) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  }
  select.selectedIndex = Math.max(0, options.findIndex(([value]) => value === choice));
}

/** Run an action, and say at the top of the page what went wrong, if anything did. */
export async function attempt(action, notice = byId("problem")) {
  setText(notice, "");
  try {
    await action();
  } catch (error) {
    setText(notice, error.message);
  }
}

export function download(blob, name) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A round step, of which `span` holds at most `most`. */
export function roundStep(span, most) {
  const decade = 10 ** Math.floor(Math.log10(span / most));
  return decade * [1, 2, 5, 10].find((factor) => span / (decade * factor) <= most);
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

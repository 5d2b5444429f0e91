// DOM helpers and the status message. Users' text is only ever inserted as text nodes.

export const $ = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const isolateText = (text) => createElement("bdi", {}, text);

export const joinTexts = (texts) => texts.flatMap((text, index) => [index ? ", " : "", isolateText(text)]);

// Returns a function that tells whether its arguments differ from those of its previous call.
export function createChangeDetector() {
  let previousJson;
  return (...values) => {
    const json = JSON.stringify(values);
    const hasChanged = json !== previousJson;
    previousJson = json;
    return hasChanged;
  };
}

// With `action`, the message gets a button named `label`.
export function showMessage(text, { isError = false, label, action } = {}) {
  Object.assign($("message"), { textContent: text, className: isError ? "error" : "" });
  Object.assign($("message-action"), { hidden: !action, textContent: label, onclick: action && createHandler(action) });
  $("dismiss").hidden = !isError;
}

export const showError = (text, options) => showMessage(text, { ...options, isError: true });

// Wraps an async `action` as an event handler that shows its error. It ignores disabled buttons, and the second click
// of a double click, which may hit another button after a render.
export const createHandler = (action) => async (event) => {
  event?.preventDefault();
  if (event?.detail > 1 || event?.currentTarget?.ariaDisabled === "true") return;
  await action(event).catch((error) => showError(`That did not work: ${error.message}.`));
};

// Sets the CSS variable that keeps scrolled-to elements above the sticky footer.
export function measureFooter() {
  document.documentElement.style.setProperty("--footer-height", `${document.querySelector("footer").offsetHeight}px`);
}

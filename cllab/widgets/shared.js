// What every canvas uses. Text only ever reaches the page as text nodes, never as markup.

export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function button(label, title, action) {
  const node = element("button", "cllab-button", label);
  node.title = node.ariaLabel = title;
  node.addEventListener("click", action);
  return node;
}

export function swatch(colour, label) {
  const patch = element("span", "cllab-swatch");
  patch.style.background = colour;
  return element("span", "cllab-key", patch, label);
}

// Passes the kernel's messages to `handlers` by type, and returns the function that ends that.
export function connect(model, el, handlers) {
  const hider = element("style");
  function hello({ snapshot }) {
    // Only once a kernel has answered: in an exported page the snapshot has to stay.
    hider.textContent = `.${snapshot}, .jp-OutputArea-child:has(.${snapshot}) { display: none !important }`;
  }
  const listen = (message, buffers) => ({ hello, ...handlers })[message.type]?.(message, buffers);
  el.classList.add("cllab-canvas", "tex2jax_ignore", "mathjax_ignore");
  el.append(hider);
  model.on("msg:custom", listen);
  model.send({ type: "open" });
  return () => model.off("msg:custom", listen);
}

// `keys` maps names of keys to actions. The notebook's own shortcuts keep clear of the node.
export function onKeys(node, label, keys) {
  node.tabIndex = 0;
  node.ariaLabel = label;
  node.dataset.lmSuppressShortcuts = "true";
  node.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    keys[event.key](event);
  });
}

export function arrowKeys(move) {
  return {
    ArrowLeft: (event) => move(-1, 0, event),
    ArrowRight: (event) => move(1, 0, event),
    ArrowUp: (event) => move(0, -1, event),
    ArrowDown: (event) => move(0, 1, event),
  };
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const decode = (bytes, kind) =>
  createImageBitmap(new Blob([bytes], { type: `image/${kind}` }));

export function formatSeconds(seconds) {
  for (const [unit, scale] of [["s", 1], ["ms", 1e-3], ["µs", 1e-6]]) {
    if (Math.abs(seconds) >= scale * 0.9995) return `${threeDigits(seconds / scale)} ${unit}`;
  }
  return `${Math.round(seconds * 1e9)} ns`;
}

export const threeDigits = (value) =>
  Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));

// Fills `node` with a colour bar, and a key to the marks for NaN and infinity.
export function showLegend(node, legend) {
  const text = JSON.stringify(legend);
  if (node.shown === text) return;
  node.shown = text;
  const { stops = [], ends, marks = [] } = legend;
  const bar = element("span", "cllab-bar");
  bar.style.background = `linear-gradient(to right, ${stops.join(",")})`;
  node.replaceChildren(
    ...(stops.length ? [element("span", "cllab-key", ends[0], bar, ends[1])] : []),
    ...marks.map(([label, colour]) => swatch(colour, label)),
  );
}

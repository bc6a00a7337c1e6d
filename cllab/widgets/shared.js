// What every canvas uses. Text only ever reaches the page as text nodes, never as markup.

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className?: string,
 * ...children: (Node | string)[]) => HTMLElementTagNameMap[Tag]} */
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

export function zoomTools(zoom, fit) {
  const out = button("−", "Zoom out", () => zoom(0.5));
  const closer = button("+", "Zoom in", () => zoom(2));
  return element("span", "cllab-tools", out, closer, button("Fit", "Show everything", fit));
}

export const statusBar = (...parts) => element("div", "cllab-status", ...parts);

export function swatch(colour, label) {
  const patch = element("span", "cllab-swatch");
  patch.style.background = colour;
  return element("span", "cllab-key", patch, label);
}

// A message's buffer is a DataView in Jupyter, and a Uint8Array in Colab.
const asBytes = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

// Notebook 7 would take a slider's arrow keys for its own shortcuts.
function spareSliderKeys({ target, key }) {
  if (target.matches?.(".cllab-view [role=slider]"))
    target.toggleAttribute("data-lm-suppress-shortcuts", /^(Arrow|Page|Home|End)/.test(key));
}

// Passes the kernel's messages to `handlers` by type. Returns the function that ends that, which
// also calls `handlers.close`.
export function connect(model, el, { close = () => {}, ...handlers }) {
  // The style sheet then hides the snapshot, which has to stay where no kernel answers.
  const hello = () => el.classList.add("cllab-answered");
  function listen(message, buffers) {
    ({ hello, ...handlers })[message.type]?.(message, buffers?.map(asBytes));
  }
  el.classList.add("cllab-canvas", "tex2jax_ignore", "mathjax_ignore");
  const ending = new AbortController();
  addEventListener("keydown", spareSliderKeys, { capture: true, signal: ending.signal });
  model.on("msg:custom", listen);
  model.send({ type: "open" });
  return () => {
    close();
    ending.abort();
    el.classList.remove("cllab-answered");
    model.off("msg:custom", listen);
  };
}

// `keys` maps names of keys to actions. The notebook's own shortcuts keep clear of the node.
export function onKeys(/** @type {HTMLElement} */ node, label, keys) {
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

export function zoomKeys(zoom, fit) {
  return { "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: fit };
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const decode = (bytes, kind) =>
  createImageBitmap(new Blob([bytes], { type: `image/${kind}` }));

export const TIME_UNITS = Object.entries({ s: 1, ms: 1e-3, µs: 1e-6 });

export function formatSeconds(/** @type {number} */ seconds) {
  for (const [unit, scale] of TIME_UNITS) {
    if (Math.abs(seconds) >= scale * 0.9995) return `${threeDigits(seconds / scale)} ${unit}`;
  }
  return `${Math.round(seconds * 1e9)} ns`;
}

export const threeDigits = (/** @type {number} */ value) =>
  Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));

// Fills `node` with a colour bar, a key to the marks for NaN and infinity, and any notes.
export function showLegend(node, legend) {
  const text = JSON.stringify(legend);
  if (node.shown === text) return;
  node.shown = text;
  const { stops = [], ends, marks = [], notes = [] } = legend;
  const bar = element("span", "cllab-bar");
  bar.style.background = `linear-gradient(to right, ${stops.join(",")})`;
  node.replaceChildren(
    ...(stops.length ? [element("span", "cllab-key", ends[0], bar, ends[1])] : []),
    ...marks.map(([label, colour]) => swatch(colour, label)),
    ...notes.map((note) => element("span", "cllab-key", note)),
  );
}

// A canvas that is sharp on any screen, and calls `draw(width, height, colours)` once a frame at
// most: after `redraw`, a change of size, or a change of theme.
export function surface(className, draw) {
  const canvas = element("canvas", className);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  let pending = false;
  function redraw() {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      const { clientWidth: width, clientHeight: height } = canvas;
      if (!width || !height) return;
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
      context.scale(devicePixelRatio, devicePixelRatio);
      const style = getComputedStyle(canvas);
      context.font = `11px ${style.fontFamily}`;
      const colour = (name) => style.getPropertyValue(`--cllab-${name}`);
      draw(width, height, {
        ink: style.color,
        muted: colour("muted"),
        line: colour("line"),
        shade: colour("shade"),
      });
    });
  }
  const resizes = new ResizeObserver(redraw);
  resizes.observe(canvas);
  const themes = new MutationObserver(() => {
    for (const ms of [0, 500]) setTimeout(redraw, ms);
  });
  themes.observe(document.body, {
    attributeFilter: ["data-jp-theme-name", "data-vscode-theme-kind"],
  });
  function release() {
    resizes.disconnect();
    themes.disconnect();
  }
  return { canvas, context, redraw, release };
}

// The wheel zooms only with Ctrl or after a click, so that scrolling past is not caught.
export function onWheel(/** @type {HTMLElement} */ node, zoom) {
  node.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !node.matches(":focus")) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      zoom(2 ** clamp(-pixels / 150, -1, 1), event.offsetX, event.offsetY);
    },
    { passive: false },
  );
}

// Calls `move({ dx, dy, start, event })`, where `start` is the event that began the drag.
export function onDrag(/** @type {HTMLElement} */ node, move) {
  /** @type {{ offsetX: number, offsetY: number, shiftKey: boolean } | null} */ let start = null;
  let last = { offsetX: 0, offsetY: 0 };
  node.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    last = start = { offsetX: event.offsetX, offsetY: event.offsetY, shiftKey: event.shiftKey };
    node.setPointerCapture(event.pointerId);
  });
  // The notebook would take a shifted click as a selection of cells.
  node.addEventListener("mousedown", (event) => event.shiftKey && event.stopPropagation());
  node.addEventListener("pointermove", (event) => {
    if (!start) return;
    move({ dx: event.offsetX - last.offsetX, dy: event.offsetY - last.offsetY, start, event });
    last = { offsetX: event.offsetX, offsetY: event.offsetY };
  });
  node.addEventListener("lostpointercapture", () => (start = null));
}

// `right` is the first column of numbers.
export function table(headers, rows, right) {
  const lines = [headers, ...rows].map((row, index) => {
    const tag = index ? "td" : "th";
    const cells = row.map((cell, at) => element(tag, at >= right ? "cllab-number" : "", cell));
    return element("tr", "", ...cells);
  });
  return element("table", "cllab-table", ...lines);
}

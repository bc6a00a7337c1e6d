import {
  arrowKeys,
  clamp,
  connect,
  decode,
  element,
  onDrag,
  onKeys,
  onWheel,
  showLegend,
  statusBar,
  surface,
  zoomKeys,
  zoomTools,
} from "./shared.js";

const SIDE = 512;
const LARGEST_CELL = 96; // pixels
const LABELLED_CELL = 36;
const LETTER = 6;

/** @typedef {{ box: number[], stride: number, bitmaps: ImageBitmap[], labels?: any }} Layer */

/** @type {import("@anywidget/types").Render} */
function render({ model, el }) {
  const id = Math.random(); // every view hears the answers to every other's questions
  let size = { width: 0, height: 0 }; // of the array
  /** @type {Layer | null} */ let overview = null; // one bitmap, or before and after
  /** @type {Layer | null} */ let detail = null; // the region on screen, with any labels
  let wipe = 0.5;
  let zoom = 1; // times the scale at which everything fits
  let centre = [0, 0];
  /** @type {number[] | null} */ let cell = null; // under the pointer
  /** @type {[number, number] | null} */ let pointer = null; // unless the keys chose the cell
  let probing = false;
  let settling = 0;
  let rested = ""; // the box that the snapshot shows, unless that is everything
  let receiving = Promise.resolve();

  const { canvas, context, redraw, release } = surface("cllab-viewer", draw);
  const readout = element("span", "cllab-readout");
  const legend = element("span", "cllab-legend");
  const problem = element("pre", "cllab-error");
  const hint = element("span", "cllab-hint", "Drag to pan. Click, then scroll to zoom.");
  const fit = () => zoomBy(0);
  readout.role = "status";
  const bars = [statusBar(readout, legend), statusBar(zoomTools(zoomBy, fit), hint)];
  const stage = element("div", "cllab-live", canvas, ...bars, problem);
  stage.style.width = `${SIDE}px`;
  stage.hidden = true;
  el.append(stage);

  const fitted = () => Math.min(canvas.clientWidth / size.width, canvas.clientHeight / size.height);
  const scale = () => fitted() * zoom;
  /** @type {(x: number, y: number) => [number, number]} */
  const toCell = (x, y) => [
    centre[0] + (x - canvas.clientWidth / 2) / scale(),
    centre[1] + (y - canvas.clientHeight / 2) / scale(),
  ];
  const toScreen = (x, y) => [
    canvas.clientWidth / 2 + (x - centre[0]) * scale(),
    canvas.clientHeight / 2 + (y - centre[1]) * scale(),
  ];

  function moveTo(x, y) {
    const keep = (at, cells, pixels) => {
      const half = Math.min(pixels / scale(), cells) / 2;
      return clamp(at, half, cells - half);
    };
    centre = [keep(x, size.width, canvas.clientWidth), keep(y, size.height, canvas.clientHeight)];
    canvas.dataset.zoom = String(zoom);
    if (pointer) point(...toCell(...pointer));
    redraw();
    fetchDetailSoon();
  }

  function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const anchor = toCell(x, y);
    zoom = clamp(zoom * factor, 1, Math.max(LARGEST_CELL / fitted(), 1));
    const drifted = toCell(x, y);
    moveTo(centre[0] + anchor[0] - drifted[0], centre[1] + anchor[1] - drifted[1]);
  }

  function fetchDetailSoon() {
    clearTimeout(settling);
    settling = setTimeout(() => {
      if (!canvas.clientWidth) return;
      const [left, top] = toCell(0, 0).map((at) => Math.max(Math.floor(at + 1e-6), 0));
      const ends = toCell(canvas.clientWidth, canvas.clientHeight);
      const box = [left, top, ...ends.map((at) => Math.ceil(at - 1e-6))];
      if (String(box) !== rested && (rested || zoom > 1)) model.send({ type: "rest", box });
      rested = zoom > 1 ? String(box) : "";
      if (scale() >= LABELLED_CELL || (overview && overview.stride > 1 && zoom > 1))
        model.send({ type: "region", id, box, letters: Math.floor((scale() - 4) / LETTER) });
    }, 80);
  }

  function point(x, y) {
    const inside = x >= 0 && y >= 0 && x < size.width && y < size.height;
    cell = inside ? [Math.floor(x), Math.floor(y)] : null;
    probe();
    redraw();
  }

  // One question at a time, and then the newest.
  function probe() {
    if (!cell) readout.textContent = `${size.width} × ${size.height}`;
    if (!cell || probing) return;
    probing = true;
    model.send({ type: "probe", id, x: cell[0], y: cell[1] });
  }

  function drawLayer(/** @type {Layer} */ { box, stride, bitmaps, labels }, side) {
    const bitmap = bitmaps[side];
    const [x, y] = toScreen(box[0], box[1]);
    const [width, height] = [bitmap.width * stride * scale(), bitmap.height * stride * scale()];
    context.imageSmoothingEnabled = scale() * stride < 1;
    context.clearRect(x, y, width, height);
    context.drawImage(bitmap, x, y, width, height);
    if (!labels || scale() < LABELLED_CELL) return;
    const step = scale();
    for (const [down, row] of labels[side].entries())
      for (const [across, text] of row.entries())
        label(text, x + (across + 0.5) * step, y + (down + 0.5) * step, "center", step - 4);
  }

  // White with a dark edge reads on every colour.
  function label(text, x, y, align, room) {
    Object.assign(context, { textAlign: align, textBaseline: "middle", fillStyle: "white" });
    Object.assign(context, { strokeStyle: "#000b", lineJoin: "round", lineWidth: 3 });
    context.strokeText(text, x, y, room);
    context.fillText(text, x, y, room);
  }

  function draw(width, height) {
    if (!overview) return;
    const compares = overview.bitmaps.length > 1;
    const split = compares ? width * wipe : width;
    for (const side of overview.bitmaps.keys()) {
      const [left, right] = side ? [split, width] : [0, split];
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, height);
      context.clip();
      for (const layer of [overview, detail]) if (layer) drawLayer(layer, side);
      if (compares)
        label(side ? "after" : "before", split + (side ? 8 : -8), 14, side ? "left" : "right");
      context.restore();
    }
    if (compares) outline(split, -4, 0, height + 8);
    if (cell) {
      const side = Math.max(scale(), 6);
      const [x, y] = toScreen(cell[0] + 0.5, cell[1] + 0.5);
      outline(x - side / 2, y - side / 2, side, side);
    }
  }

  function outline(/** @type {[number, number, number, number]} */ ...box) {
    Object.assign(context, { strokeStyle: "#000b", lineWidth: 3 }).strokeRect(...box);
    Object.assign(context, { strokeStyle: "white", lineWidth: 1.5 }).strokeRect(...box);
  }

  function stepCell(dx, dy, { shiftKey }) {
    const stride = shiftKey ? Math.ceil(SIDE / 8 / scale()) : 1;
    const [x, y] = cell ?? centre;
    pointer = null;
    point(clamp(x + dx * stride, 0, size.width - 1), clamp(y + dy * stride, 0, size.height - 1));
    if (!cell) return;
    const [left, top] = toScreen(cell[0], cell[1]);
    const seen = left >= 0 && top >= 0 && left < canvas.clientWidth && top < canvas.clientHeight;
    if (!seen) moveTo(cell[0], cell[1]);
  }

  const zoomAtCell = (factor) =>
    zoomBy(factor, ...(cell ? toScreen(cell[0] + 0.5, cell[1] + 0.5) : []));
  onWheel(canvas, zoomBy);
  onDrag(canvas, ({ dx, dy }) => moveTo(centre[0] - dx / scale(), centre[1] - dy / scale()));
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    pointer = [offsetX, offsetY];
    point(...toCell(...pointer));
  });
  function unpoint() {
    pointer = null;
    point(-1, -1);
  }
  canvas.addEventListener("pointerleave", unpoint);
  canvas.addEventListener("dblclick", fit);
  onKeys(
    canvas,
    "The image. Arrow keys move the pointer, plus and minus zoom, and 0 shows everything.",
    { ...arrowKeys(stepCell), ...zoomKeys(zoomAtCell, fit), Escape: unpoint },
  );

  // Decoding takes time, and pictures must be used in the order that they came.
  const inOrder = (use) => (message, buffers) => {
    const pictures = buffers.filter((bytes) => bytes.length); // JupyterLab 4.0 adds an empty one
    const decoding = Promise.all(pictures.map((bytes) => decode(bytes, "png")));
    receiving = receiving
      .then(async () => use(message, await decoding))
      .then(redraw, console.error);
  };

  return connect(model, el, {
    picture: inOrder((message, bitmaps) => {
      if (size.width !== message.width || size.height !== message.height) {
        [zoom, centre, cell] = [1, [message.width / 2, message.height / 2], null];
      }
      size = message;
      rested &&= "unknown"; // a change of axis makes the snapshot whole again
      overview = { box: [0, 0], stride: message.stride, bitmaps };
      detail = null;
      canvas.style.aspectRatio = String(clamp(size.width / size.height, 1, 6));
      stage.hidden = false;
      problem.textContent = message.problem;
      showLegend(legend, message.legend);
      probe();
      fetchDetailSoon();
    }),
    region: inOrder((message, bitmaps) => {
      if (message.id === id) detail = { ...message, bitmaps };
    }),
    wipe({ fraction }) {
      wipe = fraction;
      redraw();
    },
    probe({ id: asker, x, y, values }) {
      if (asker !== id) return;
      probing = false;
      if (cell) readout.textContent = `x ${x}, y ${y}: ${values.join(" → ")}`;
      if (cell?.[0] !== x || cell?.[1] !== y) probe();
    },
    close: release,
  });
}

export default { render };

import {
  arrowKeys,
  button,
  clamp,
  connect,
  decode,
  element,
  onDrag,
  onKeys,
  onWheel,
  showLegend,
  surface,
} from "./shared.js";

const SIDE = 512;
const LARGEST_CELL = 96; // pixels
const LABELLED_CELL = 36;

function render({ model, el }) {
  const id = Math.random(); // every view hears the answers to every other's questions
  let size = null; // of the array
  let overview = null; // { box, stride, bitmaps }: one bitmap, or before and after
  let detail = null; // the same for the region on screen, with any labels
  let wipe = 0.5;
  let zoom = 1; // times the scale at which everything fits
  let centre = null;
  let cell = null; // under the pointer
  let probing = false;
  let settling = null;
  let receiving = Promise.resolve();

  const { canvas, context, redraw, release } = surface("cllab-viewer", draw);
  const readout = element("span", "cllab-readout");
  const legend = element("span", "cllab-legend");
  const problem = element("pre", "cllab-error");
  const hint = element("span", "cllab-hint", "Drag to pan. Click, then scroll to zoom.");
  const tools = element(
    "span",
    "cllab-tools",
    button("−", "Zoom out", () => zoomBy(0.5)),
    button("+", "Zoom in", () => zoomBy(2)),
    button("Fit", "Show everything", () => zoomBy(0)),
  );
  readout.role = "status";
  const stage = element(
    "div",
    "cllab-live",
    canvas,
    element("div", "cllab-status", readout, legend),
    element("div", "cllab-status", tools, hint),
    problem,
  );
  stage.style.width = `${SIDE}px`;
  stage.hidden = true;
  el.append(stage);

  const fitted = () => Math.min(canvas.clientWidth / size.width, canvas.clientHeight / size.height);
  const scale = () => fitted() * zoom;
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
    canvas.dataset.zoom = zoom;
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
      if (!(scale() >= LABELLED_CELL || (overview.stride > 1 && zoom > 1))) return;
      const [left, top] = toCell(0, 0).map((at) => Math.max(Math.floor(at), 0));
      const [right, bottom] = toCell(canvas.clientWidth, canvas.clientHeight).map(Math.ceil);
      model.send({ type: "region", id, box: [left, top, right, bottom] });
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

  function drawLayer({ box, stride, bitmaps, labels }, side) {
    const bitmap = bitmaps[side];
    const [x, y] = toScreen(box[0], box[1]);
    const [width, height] = [bitmap.width * stride * scale(), bitmap.height * stride * scale()];
    context.imageSmoothingEnabled = scale() * stride < 1;
    context.clearRect(x, y, width, height);
    context.drawImage(bitmap, x, y, width, height);
    if (!labels || scale() < LABELLED_CELL) return;
    labels[side].forEach((row, down) =>
      row.forEach((text, across) =>
        label(
          text,
          x + (across + 0.5) * scale(),
          y + (down + 0.5) * scale(),
          "center",
          scale() - 4,
        ),
      ),
    );
  }

  // White with a dark edge reads on every colour.
  function label(text, x, y, align, room) {
    Object.assign(context, {
      textAlign: align,
      textBaseline: "middle",
      lineJoin: "round",
      lineWidth: 3,
    });
    Object.assign(context, { strokeStyle: "#000b", fillStyle: "white" });
    context.strokeText(text, x, y, room);
    context.fillText(text, x, y, room);
  }

  function draw(width, height) {
    if (!overview) return;
    const split = overview.bitmaps.length > 1 ? width * wipe : 0;
    const sides =
      overview.bitmaps.length > 1
        ? [
            [0, split],
            [split, width],
          ]
        : [[0, width]];
    sides.forEach(([left, right], side) => {
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, height);
      context.clip();
      for (const layer of [overview, detail]) if (layer) drawLayer(layer, side);
      if (sides.length > 1)
        label(side ? "after" : "before", split + (side ? 8 : -8), 14, side ? "left" : "right");
      context.restore();
    });
    if (sides.length > 1) outline(split, -4, 0, height + 8);
    if (cell) {
      const side = Math.max(scale(), 6);
      const [x, y] = toScreen(cell[0] + 0.5, cell[1] + 0.5);
      outline(x - side / 2, y - side / 2, side, side);
    }
  }

  function outline(...box) {
    for (const [strokeStyle, lineWidth] of [
      ["#000b", 3],
      ["white", 1.5],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...box);
    }
  }

  function stepCell(dx, dy, { shiftKey }) {
    const stride = shiftKey ? Math.ceil(SIDE / 8 / scale()) : 1;
    const [x, y] = cell ?? centre;
    point(clamp(x + dx * stride, 0, size.width - 1), clamp(y + dy * stride, 0, size.height - 1));
    const [left, top] = toScreen(...cell);
    const seen = left >= 0 && top >= 0 && left < canvas.clientWidth && top < canvas.clientHeight;
    if (!seen) moveTo(...cell);
  }

  const zoomAtCell = (factor) =>
    zoomBy(factor, ...(cell ? toScreen(cell[0] + 0.5, cell[1] + 0.5) : []));
  onWheel(canvas, zoomBy);
  onDrag(canvas, ({ dx, dy }) => moveTo(centre[0] - dx / scale(), centre[1] - dy / scale()));
  canvas.addEventListener("pointermove", (event) => point(...toCell(event.offsetX, event.offsetY)));
  canvas.addEventListener("pointerleave", () => point(-1, -1));
  canvas.addEventListener("dblclick", () => zoomBy(0));
  onKeys(
    canvas,
    "The image. Arrow keys move the pointer, plus and minus zoom, and 0 shows everything.",
    {
      ...arrowKeys(stepCell),
      "+": () => zoomAtCell(2),
      "=": () => zoomAtCell(2),
      "-": () => zoomAtCell(0.5),
      0: () => zoomBy(0),
    },
  );

  // Decoding takes time, and pictures must be used in the order that they came.
  const inOrder = (use) => (message, buffers) => {
    const decoding = Promise.all(buffers.map((bytes) => decode(bytes, "png")));
    receiving = receiving
      .then(async () => use(message, await decoding))
      .then(redraw, console.error);
  };

  const disconnect = connect(model, el, {
    picture: inOrder((message, bitmaps) => {
      size = message;
      overview = { box: [0, 0], stride: message.stride, bitmaps };
      detail = null;
      centre ??= [size.width / 2, size.height / 2];
      canvas.style.aspectRatio = clamp(size.width / size.height, 1, 6);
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
  });
  return () => {
    release();
    disconnect();
  };
}

export default { render };

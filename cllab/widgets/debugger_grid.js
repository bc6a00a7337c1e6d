import { arrowKeys, clamp, element, onKeys, surface } from "./shared.js";

export const MARKS = { read: "#1e88d8", written: "#e69f00", input: "#009e73", wrong: "#d55e00" };
const [GRID_WIDTH, GRID_HEIGHT, LARGEST_CELL] = [480, 200, 30];

// A picture of an array or of the range. `point(position)` hears of the pointer, with null when it
// leaves, and `choose(position)` of a click or a key. Positions are flat.
export function valueGrid({ columns, rows, size, group }, { label, point, choose }) {
  const fit = Math.min(GRID_WIDTH / columns, GRID_HEIGHT / rows, LARGEST_CELL);
  const cell = fit >= 2 ? Math.floor(fit) : fit;
  const [wide, tall] = [Math.max(cell, 12 / columns), Math.max(cell, 12 / rows)];
  const bitmap = element("canvas");
  /** @type {{ labels?: string[], values?: string[], legend?: object } | null} */
  let picture = null;
  /** @type {Uint8ClampedArray} */ let pixels;
  /** @type {Record<string, number[]>} */ const marks = {};
  let cursor = -1;

  const { canvas, context, redraw, release } = surface("cllab-grid", draw);
  Object.assign(canvas.style, { width: `${columns * wide}px`, height: `${rows * tall}px` });

  // A mark is never under 3 pixels, so that one element of a large array is seen.
  /** @type {(position: number, inset?: number) => [number, number, number, number]} */
  function box(position, inset = 0) {
    const [width, height] = [wide, tall].map((side) => Math.max(side - 2 * inset, 3));
    const x = ((position % columns) + 0.5) * wide - width / 2;
    return [x, (Math.floor(position / columns) + 0.5) * tall - height / 2, width, height];
  }

  // A few marks on a large array are drawn larger than their cells.
  const insetOf = (positions) => (cell >= 6 ? 0.5 : cell < 2 && positions.length < 32 ? -3 : 0);

  function draw(width, height, colours) {
    context.imageSmoothingEnabled = false;
    if (picture) context.drawImage(bitmap, 0, 0, width, height);
    context.strokeStyle = colours.line;
    if (cell >= 6) for (let at = 0; at < size; at++) context.strokeRect(...box(at));
    else context.strokeRect(0, 0, width, height);
    context.fillStyle = colours.muted;
    if (group) drawGroups(width, height);
    context.fillStyle = MARKS.input + (cell >= 12 ? "90" : "");
    for (const at of marks.input ?? []) context.fillRect(...box(at, insetOf(marks.input)));
    context.fillStyle = MARKS.wrong;
    for (const at of marks.wrong ?? []) {
      const [x, y, across, down] = box(at, insetOf(marks.wrong));
      const corner = cell * 0.4; // where there is room, it leaves the value to be read
      if (cell < 12) context.fillRect(x, y, across, down);
      else context.fill(new Path2D(`M${x + across} ${y}v${corner}l${-corner} ${-corner}z`));
    }
    if (cell >= 20) drawLabels(colours.ink);
    context.lineWidth = 2;
    const frames = cell >= 12 ? { read: 1, written: 3 } : { read: -3, written: -3 };
    for (const [name, inset] of Object.entries(frames)) {
      context.strokeStyle = MARKS[name];
      for (const at of marks[name] ?? []) context.strokeRect(...box(at, inset));
    }
    if (cursor < 0) return;
    context.strokeStyle = colours.ink;
    context.strokeRect(...box(cursor, cell >= 12 ? 1 : -5));
    if (!picture?.legend) return;
    context.strokeStyle = "#808080"; // the ink alone is lost on one end of a colour map
    context.strokeRect(...box(cursor, cell >= 12 ? 3 : -7));
  }

  // Lines between work-groups, where those are boxes large enough to see.
  function drawGroups(width, height) {
    const [across, down] =
      group.length > 1 ? group : [Math.min(group[0], columns), Math.max(group[0] / columns, 1)];
    if ((group.length === 1 && rows > 1 && (columns % across || down % 1)) || across * wide < 6)
      return;
    for (let x = across; x < columns; x += across) context.fillRect(x * wide - 1, 0, 1.5, height);
    if (down * tall < 6) return;
    for (let y = down; y < rows; y += down) context.fillRect(0, y * tall - 1, width, 1.5);
  }

  function drawLabels(ink) {
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    for (const [at, text] of picture?.labels?.entries() ?? []) {
      const [x, y, width, height] = box(at);
      const isPale = pixels[4 * at + 1] > 150;
      context.fillStyle = picture?.legend ? (isPale ? "black" : "white") : ink;
      context.fillText(text, x + width / 2, y + height / 2 + 1, width - 5);
    }
  }

  const position = (x, y) =>
    Math.min(
      clamp(Math.floor(y), 0, rows - 1) * columns + clamp(Math.floor(x), 0, columns - 1),
      size - 1,
    );
  const under = ({ offsetX, offsetY }) => position(offsetX / wide, offsetY / tall);
  function pick(at) {
    setCursor(at);
    point(at);
    choose(at);
  }
  function move(dx, dy, { shiftKey }) {
    const [x, y, far] = [cursor % columns, Math.floor(cursor / columns), shiftKey ? 16 : 1];
    pick(cursor < 0 ? 0 : position(x + dx * far, y + dy * far));
  }
  function setCursor(at) {
    cursor = at;
    redraw();
  }
  if (size) {
    canvas.addEventListener("pointermove", (event) => point(under(event)));
    canvas.addEventListener("pointerleave", () => point(null));
    canvas.addEventListener("click", (event) => pick(under(event)));
    onKeys(canvas, label, { ...arrowKeys(move), Enter: () => pick(Math.max(cursor, 0)) });
  }

  return {
    canvas,
    release,
    setCursor,
    valueAt: (at) => picture?.values?.[at],
    mark(name, positions) {
      if (!positions.length && !marks[name]?.length) return;
      marks[name] = positions;
      redraw();
    },
    paint(described, buffers) {
      if (!described && !picture) return;
      picture = described;
      redraw();
      if (!described) return;
      const { buffer, byteOffset, byteLength } = buffers[described.buffer ?? 0];
      pixels = new Uint8ClampedArray(buffer, byteOffset, byteLength);
      Object.assign(bitmap, { width: described.width, height: described.height });
      const image = new ImageData(described.width, described.height);
      image.data.set(pixels);
      bitmap.getContext("2d")?.putImageData(image, 0, 0);
    },
  };
}

// The index of a flat position, in numpy's order.
export function unravel(position, shape) {
  const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
  return shape.map((side, axis) => Math.floor(position / strides[axis]) % side);
}

import {
  arrowKeys,
  clamp,
  connect,
  element,
  onKeys,
  statusBar,
  surface,
  swatch,
} from "./shared.js";

const SIDE = 208; // pixels that a grid aims for
const [TOUCHED, READ, WRITTEN] = [1, 2, 4];
const BOTH = "linear-gradient(135deg, #1e88d8 50%, #e69f00 50%)";
const COLOURS = { [TOUCHED]: "#8a8a8a66", [READ]: "#1e88d8", [WRITTEN]: "#e69f00" };

/** @type {import("@anywidget/types").Render} */
function render({ model, el }) {
  const id = Math.random(); // every view hears the answers to every other's questions
  const details = element("div", "cllab-details");
  details.role = "status";
  /** @type {ReturnType<typeof panel>[]} */ let panels = [];
  /** @type {number[] | null} */ let pointed = null; // [grid, x, y]
  /** @type {number[] | null} */ let pinned = null; // by a click, for when the pointer is away
  /** @type {number[] | null} */ let item = null; // the last work-item that was clicked
  let hint = "";
  let asking = false;
  let askAgain = false;

  // One question at a time, and then the newest.
  function ask() {
    askAgain = asking;
    if (asking) return;
    asking = true;
    model.send({ type: "look", id, target: pointed ?? pinned, pinned, item });
  }

  function point(target, pin) {
    const moved = String(target) !== String(pointed);
    pointed = target;
    if (pin) pinned = target;
    if (pin && !target?.[0]) item = target;
    if (moved || pin) ask();
  }

  return connect(model, el, {
    layout({ grids, notes, terms }) {
      if (panels.length) return;
      hint = `Point at a ${terms.item} or an element. Click to keep it.`;
      panels = grids.map((grid, index) => panel(grid, index, point));
      const legend = element(
        "span",
        "cllab-legend",
        swatch(COLOURS[READ], "read"),
        swatch(COLOURS[WRITTEN], "written"),
        swatch(BOTH, "both"),
        swatch(COLOURS[TOUCHED], "other accesses"),
      );
      el.append(
        element("div", "cllab-grids", ...panels.map(({ node }) => node)),
        statusBar(legend),
        ...notes.map((note) => element("div", "cllab-hint", note)),
        details,
      );
      ask();
    },
    stale: ask,
    look({ id: asker, target, group, lines: [heading, ...lines] }, masks) {
      if (asker !== id) return;
      for (const [index, { show }] of panels.entries())
        show(masks[index], target?.[0] === index ? target.slice(1) : null, group);
      details.replaceChildren(
        heading ? element("strong", "", heading) : element("span", "cllab-hint", hint),
        ...lines.map((line) => element("div", "", line)),
      );
      asking = false;
      if (askAgain) ask();
    },
    close() {
      for (const { release } of panels) release();
    },
  });
}

function panel(grid, index, point) {
  const [across, down] = grid.strides;
  const [columns, rows] = [Math.ceil(grid.width / across), Math.ceil(grid.height / down)];
  const cell = clamp(Math.floor(SIDE / Math.max(columns, rows)), 4, 18);
  const side = cell >= 6 ? cell - 1 : cell; // which leaves a gap
  /** @type {Uint8Array | null} */ let mask = null;
  /** @type {number[] | null} */ let marked = null;

  const { canvas, context, redraw, release } = surface("cllab-grid", draw);
  Object.assign(canvas.style, { width: `${columns * cell}px`, height: `${rows * cell}px` });

  function draw(width, height, colours) {
    for (let at = 0; mask && at < mask.byteLength; at++) {
      const [column, row] = [at % columns, Math.floor(at / columns)];
      if ((grid.top + row * down) * grid.pitch + grid.left + column * across >= grid.size) break;
      const [x, y, bits] = [column * cell, row * cell, mask[at]];
      context.fillStyle = COLOURS[bits & READ || bits & WRITTEN || bits] ?? colours.shade;
      context.globalAlpha = bits ? 1 : 0.7;
      context.fillRect(x, y, side, side);
      if (bits & READ && bits & WRITTEN) {
        context.fillStyle = COLOURS[WRITTEN];
        context.fill(new Path2D(`M${x + side} ${y}v${side}h${-side}z`));
      }
    }
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = colours.ink;
    if (grid.group) drawGroups(width, height);
    context.lineWidth = 2;
    if (!marked) return;
    const [column, row] = [Math.floor(marked[0] / across), Math.floor(marked[1] / down)];
    context.strokeRect(column * cell, row * cell, side, side);
  }

  // Lines between work-groups, where those are boxes large enough to see.
  function drawGroups(width, height) {
    const flat = grid.group.length === 1;
    const [wide, tall] = flat
      ? [Math.min(grid.group[0], grid.pitch), Math.max(grid.group[0] / grid.pitch, 1)]
      : grid.group;
    const wraps = flat && grid.size > grid.pitch && (grid.pitch % wide || tall % 1);
    if (wraps || (wide * cell) / across < 6) return;
    for (let x = wide - (grid.left % wide); x < grid.width; x += wide)
      context.fillRect((x / across) * cell - 1, 0, 1, height);
    if ((tall * cell) / down < 6) return;
    for (let y = tall - (grid.top % tall); y < grid.height; y += tall)
      context.fillRect(0, (y / down) * cell - 1, width, 1);
  }

  const target = (x, y) => [
    index,
    clamp(Math.floor(x), 0, grid.width - 1),
    clamp(Math.floor(y), 0, grid.height - 1),
  ];
  const under = ({ offsetX, offsetY }) =>
    target((offsetX / cell) * across, (offsetY / cell) * down);
  /** @type {number[] | null} */ let cursor = null; // of the keyboard
  function pin(chosen) {
    cursor = chosen;
    point(cursor, true);
  }
  canvas.addEventListener("pointermove", (event) => point(under(event)));
  canvas.addEventListener("pointerleave", () => point(null));
  canvas.addEventListener("click", (event) => pin(under(event)));
  const step = (dx, dy) => pin(cursor ? target(cursor[1] + dx, cursor[2] + dy) : target(0, 0));
  onKeys(canvas, `${grid.title}. Arrow keys choose a cell, and Escape lets it go.`, {
    ...arrowKeys(step),
    Escape: () => pin(null),
  });

  const cropped = grid.width * grid.height < grid.size ? ", the part in use" : "";
  const blocks = across * down > 1 ? `, ${across * down} to a cell` : "";
  const detail = element("span", "cllab-hint", grid.detail + cropped + blocks);
  const caption = element("div", "", element("strong", "", grid.title), " ", detail);
  function show(newMask, newMarked, group) {
    if (grid.local) detail.textContent = `${grid.detail} of ${group}${cropped}${blocks}`;
    [mask, marked] = [newMask, newMarked];
    redraw();
  }
  return { node: element("div", "", caption, canvas), show, release };
}

export default { render };

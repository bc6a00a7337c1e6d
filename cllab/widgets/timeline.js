import {
  arrowKeys,
  clamp,
  connect,
  element,
  formatSeconds,
  onDrag,
  onKeys,
  onWheel,
  statusBar,
  surface,
  swatch,
  TIME_UNITS,
  table,
  threeDigits,
  zoomKeys,
  zoomTools,
} from "./shared.js";
import { firstEndingAfter, idleShares, readSpans, spanNear, summarise } from "./spans.js";

// In pixels.
const GUTTER = 132;
const AXIS = 24;
const LANE_GAP = 10;
const ROW = 28;
const TALLEST = 560;
const SLIVER = 3;

const PALEST = 0.12; // the opacity of a sliver that is hardly ever busy
const LEAST_WEIGHT = 0.2; // so that every kind in a sliver gets some of its height
const WAITING = "#8a8a8a";
const SUMMARY_ROWS = 8;

/** @type {import("@anywidget/types").Render} */
function render({ model, el }) {
  /** @type {(() => void) | null} */ let release = null;
  return connect(model, el, {
    spans(message, buffers) {
      release ??= showTimeline(el, readSpans(message, buffers), (range) =>
        model.send({ type: "rest", range }),
      );
    },
    close: () => release?.(),
  });
}

// Calls `rest` with the times in view once they hold still, or with null if that is all of them.
function showTimeline(el, spans, rest) {
  if (!spans.count) {
    el.append("Nothing was recorded.");
    return () => {};
  }
  const margin = (spans.last - spans.first) / 200;
  const whole = [spans.first - margin, spans.last + margin];
  const rowHeight = clamp(TALLEST / spans.rows.length, 3, ROW);
  const gap = (LANE_GAP * rowHeight) / ROW;
  const bar = rowHeight * 0.72;
  for (const [at, row] of spans.rows.entries())
    row.top = AXIS + (row.laneIndex + 0.7) * gap + at * rowHeight;

  let [from, to] = whole;
  /** @type {number[] | null} */ let selection = null;
  /** @type {{ row: any, at: number } | null} */ let chosen = null;
  let summarising = false;
  let resting = 0;

  const { canvas, context, redraw, release } = surface("cllab-timeline", draw);
  canvas.style.height = `${AXIS + spans.lanes.length * gap + spans.rows.length * rowHeight + 1}px`;
  const tip = element("div", "cllab-tip");
  const summary = element("div", "cllab-summary");
  const legend = element(
    "span",
    "cllab-legend",
    ...spans.kinds.map((kind) => swatch(spans.colours[kind][0], kind)),
    swatch(`linear-gradient(transparent 35%, ${WAITING} 35% 65%, transparent 65%)`, "waiting"),
  );
  const tools = zoomTools(zoomBy, reset);
  const hint = "Drag to pan, or on the axis to select. Click, then scroll to zoom.";
  tools.append(element("span", "cllab-hint", hint));
  tip.role = "status";
  tip.hidden = true;
  el.append(element("div", "cllab-stage", canvas, tip), statusBar(tools, legend), summary);

  const plotWidth = () => canvas.clientWidth - GUTTER;
  const timeAt = (x) => from + ((x - GUTTER) / plotWidth()) * (to - from);
  const xOf = (time) => GUTTER + ((time - from) / (to - from)) * plotWidth();

  function look(start, length) {
    from = clamp(start, whole[0], whole[1] - length);
    to = from + length;
    const isFirst = !canvas.dataset.seconds;
    canvas.dataset.seconds = String(length);
    clearTimeout(resting);
    const range = length < whole[1] - whole[0] ? [from, to] : null;
    if (!isFirst) resting = setTimeout(rest, 250, range);
    changed();
  }

  function zoomBy(factor, x = GUTTER + plotWidth() / 2) {
    const anchor = timeAt(Math.max(x, GUTTER));
    const length = Math.min(Math.max((to - from) / factor, 2e-8), whole[1] - whole[0]);
    look(anchor - ((anchor - from) / (to - from)) * length, length);
  }

  function reset() {
    selection = null;
    look(whole[0], whole[1] - whole[0]);
  }

  function changed() {
    redraw();
    if (summarising) return;
    summarising = true;
    setTimeout(() => {
      summarising = false;
      const [start, end] = selection ?? [Math.max(from, spans.first), Math.min(to, spans.last)];
      summary.replaceChildren(...summaryOf(spans, start, end, selection ? "Selected" : "In view"));
    }, 100);
  }

  function choose(row, at, x) {
    chosen = at === null ? null : { row, at };
    tip.hidden = !chosen;
    redraw();
    if (!chosen) return;
    tip.replaceChildren(...detailsOf(spans, row, at));
    const beside =
      x + 16 + tip.offsetWidth > canvas.clientWidth ? x - 16 - tip.offsetWidth : x + 16;
    Object.assign(tip.style, { left: `${Math.max(beside, 0)}px`, top: `${row.top + rowHeight}px` });
  }

  function hover({ offsetX: x, offsetY: y }) {
    const row = x >= GUTTER && spans.rows.find(({ top }) => y >= top && y < top + rowHeight);
    const slack = (SLIVER * (to - from)) / plotWidth();
    choose(row, row ? spanNear(spans, row, timeAt(x), slack) : null, x);
  }

  function stepSpan(dx, dy, { shiftKey }) {
    if (shiftKey) return look(from + (dx * (to - from)) / 5, to - from);
    const row =
      spans.rows[chosen ? clamp(spans.rows.indexOf(chosen.row) + dy, 0, spans.rows.length - 1) : 0];
    const at =
      chosen && row === chosen.row
        ? clamp(chosen.at + dx, row.from, row.to - 1)
        : spanNear(spans, row, chosen ? spans.start[chosen.at] : from, Infinity);
    if (spans.end[at] < from || spans.start[at] > to)
      look(spans.start[at] - (to - from) / 2, to - from);
    choose(row, at, chosenX(at));
  }

  const chosenX = (at) =>
    clamp(xOf((spans.start[at] + spans.end[at]) / 2), GUTTER, canvas.clientWidth);
  const zoomAtChosen = (factor) => zoomBy(factor, chosen ? chosenX(chosen.at) : undefined);

  function select(one, other) {
    selection = [one, other]
      .map((time) => clamp(time, spans.first, spans.last))
      .sort((a, b) => a - b);
    changed();
  }

  function draw(width, height, colours) {
    context.textBaseline = "middle";
    drawLanes(width, colours);
    context.beginPath();
    context.rect(GUTTER, 0, width - GUTTER, height);
    context.clip();
    drawAxis(height, colours);
    for (const row of spans.rows) {
      drawWaits(row, width);
      drawBars(row, width);
    }
    const edge = (time) => clamp(xOf(time), 0, width + 2);
    if (selection) {
      const [left, right] = selection.map(edge);
      Object.assign(context, { fillStyle: "#56b4e940", strokeStyle: colours.ink, lineWidth: 1 });
      context.fillRect(left, 0, right - left, height);
      context.strokeRect(left, -2, right - left, height + 4);
    }
    if (chosen) {
      const { row, at } = chosen;
      const [queued, left, right] = [spans.queued[at], spans.start[at], spans.end[at]].map(edge);
      Object.assign(context, { fillStyle: colours.ink, strokeStyle: colours.ink, lineWidth: 1.5 });
      context.strokeRect(left, row.top, Math.max(right - left, SLIVER), bar);
      context.fillRect(queued, row.top + bar + 2, left - queued, 3);
    }
  }

  function drawLanes(width, colours) {
    for (const row of spans.rows.filter((each, at) => each.lane !== spans.rows[at - 1]?.lane)) {
      const { stream, device, rows } = row.lane;
      const [top, height] = [row.top - 0.7 * gap, rows.length * rowHeight + gap];
      context.fillStyle = colours.line;
      context.fillRect(0, Math.round(top), width, 1);
      if (height < 12) continue;
      const twoLines = device && height >= 30;
      context.fillStyle = colours.ink;
      context.fillText(fitted(stream, GUTTER - 14), 4, top + height / 2 - (twoLines ? 6 : 0));
      context.fillStyle = colours.muted;
      if (twoLines) context.fillText(fitted(device, GUTTER - 14), 4, top + height / 2 + 8);
    }
  }

  function drawAxis(height, colours) {
    const [unit, scale] = TIME_UNITS.find(([, size]) => to >= 2 * size) ?? ["ns", 1e-9];
    const least = (((to - from) / scale) * 100) / plotWidth();
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const decimals = clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 12);
    for (let tick = Math.ceil(from / scale / step); tick * step * scale <= to; tick++) {
      const x = Math.round(xOf(tick * step * scale));
      const text = `${(tick * step).toFixed(decimals)} ${unit}`;
      context.fillStyle = colours.line;
      context.fillRect(x, 4, 1, height);
      context.fillStyle = colours.muted;
      if (x + 4 + context.measureText(text).width < canvas.clientWidth)
        context.fillText(text, x + 4, AXIS / 2);
    }
  }

  // A thin line below the bars, wherever something is queued and has not started.
  function drawWaits(row, width) {
    const perSecond = plotWidth() / (to - from);
    context.fillStyle = WAITING;
    let covered = width; // going backwards, all to the right of this is settled
    for (let at = row.to - 1; at >= row.from && spans.start[at] >= from; at--) {
      const left = Math.max(GUTTER + (spans.queued[at] - from) * perSecond, 0);
      const right = Math.min(GUTTER + (spans.start[at] - from) * perSecond, covered);
      if (right - left < 1) continue;
      context.fillRect(left, row.top + bar + 2, right - left, Math.min(rowHeight / 10, 2));
      covered = left;
    }
  }

  // Spans too short to see are gathered in slivers.
  function drawBars(row, width) {
    const perSecond = plotWidth() / (to - from);
    const slivers = new Map(); // by column, a sparse array of the share that each kind fills
    const gather = (column, kind, share) => {
      const shares = slivers.get(column) ?? slivers.set(column, []).get(column);
      shares[kind] = (shares[kind] ?? 0) + share;
    };
    for (let at = firstEndingAfter(spans, row, from); at < row.to && spans.start[at] <= to; at++) {
      const group = spans.groups[spans.group[at]];
      const left = Math.max(GUTTER + (spans.start[at] - from) * perSecond, GUTTER);
      const length = Math.min(GUTTER + (spans.end[at] - from) * perSecond, width) - left;
      if (length < SLIVER) {
        const column = Math.floor(left / SLIVER);
        const beyond = Math.max((left + length) / SLIVER - column - 1, 0);
        gather(column, group.kindIndex, length / SLIVER - beyond);
        if (beyond) gather(column + 1, group.kindIndex, beyond);
        continue;
      }
      const [fill, ink] = spans.colours[group.kind];
      context.fillStyle = fill;
      context.fillRect(left, row.top, length > 2 * SLIVER ? length - 1 : length, bar);
      if (length < 36 || bar < 12) continue;
      context.fillStyle = ink;
      const timed = `${group.name} · ${formatSeconds(spans.end[at] - spans.start[at])}`;
      const text =
        context.measureText(timed).width < length - 10 ? timed : fitted(group.name, length - 10);
      context.fillText(text, left + 5, row.top + bar / 2 + 1);
    }
    for (const column of slivers.keys()) drawSliver(row, column, slivers);
  }

  // It is shaded by how busy it is, and its kinds share its height by their times. A solid line
  // marks where a kind begins, so that microseconds still show beside a long build.
  function drawSliver(row, column, slivers) {
    const [shares, earlier] = [slivers.get(column), slivers.get(column - 1)];
    const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
    const busy = sum(shares);
    const weights = shares.map((share) => share / (busy || 1) + LEAST_WEIGHT);
    let top = row.top;
    weights.forEach((weight, kind) => {
      const height = (bar * weight) / sum(weights);
      context.fillStyle = spans.colours[spans.kinds[kind]][0];
      context.globalAlpha = PALEST + (1 - PALEST) * Math.min(busy, 1);
      context.fillRect(column * SLIVER, top, SLIVER, height);
      context.globalAlpha = 1;
      if (earlier?.[kind] === undefined) context.fillRect(column * SLIVER, top, 1, height);
      top += height;
    });
  }

  function fitted(text, room) {
    const width = context.measureText(text).width;
    return width <= room
      ? text
      : `${text.slice(0, Math.max((text.length * room) / width - 2, 1))}…`;
  }

  onWheel(canvas, zoomBy);
  onDrag(canvas, ({ dx, start, event }) => {
    if (start.shiftKey || start.offsetY < AXIS)
      select(timeAt(start.offsetX), timeAt(event.offsetX));
    else look(from - (dx / plotWidth()) * (to - from), to - from);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.style.cursor = event.offsetY < AXIS ? "col-resize" : "";
    if (event.buttons) choose(null, null);
    else hover(event);
  });
  for (const type of ["pointerleave", "blur"])
    canvas.addEventListener(type, () => choose(null, null));
  canvas.addEventListener("dblclick", reset);
  onKeys(
    canvas,
    "The timeline. Arrow keys go from span to span, and with Shift they pan. Plus and minus zoom, Enter adds the span to the selection, Escape clears that, and 0 resets.",
    {
      ...arrowKeys(stepSpan),
      ...zoomKeys(zoomAtChosen, reset),
      Escape() {
        selection = null;
        changed();
      },
      Enter() {
        if (!chosen) return;
        const times = [spans.start[chosen.at], spans.end[chosen.at], ...(selection ?? [])];
        select(Math.min(...times), Math.max(...times));
      },
    },
  );
  reset();
  return release;
}

function formatBytes(count) {
  const power = clamp(Math.floor(Math.log2(count) / 10), 0, 4);
  return `${threeDigits(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const formatRate = (bytes, seconds) =>
  bytes && seconds ? `${threeDigits(bytes / seconds / 1e9)} GB/s` : "";

function detailsOf(spans, { lane }, at) {
  const { name, kind } = spans.groups[spans.group[at]];
  const [running, waiting] = [spans.end[at] - spans.start[at], spans.start[at] - spans.queued[at]];
  return [
    element("strong", "", name),
    ...[
      `${kind} on ${[lane.stream, lane.device].filter(Boolean).join(", ")}`,
      `ran for ${formatSeconds(running)}, from ${formatSeconds(spans.start[at])}`,
      waiting > 0 && `waited ${formatSeconds(waiting)} before that`,
      spans.nbytes[at] &&
        [formatBytes(spans.nbytes[at]), formatRate(spans.nbytes[at], running)]
          .filter(Boolean)
          .join(" at "),
    ]
      .filter(Boolean)
      .map((line) => element("div", "", line)),
  ];
}

function summaryOf(spans, from, to, title) {
  const totals = summarise(spans, from, to);
  const rows = totals
    .slice(0, SUMMARY_ROWS)
    .map(({ kind, name, count, running, waiting, bytes }) => [
      swatch(spans.colours[kind][0], name),
      kind,
      count.toLocaleString("en"),
      formatSeconds(running),
      to > from ? `${threeDigits((100 * running) / (to - from))}%` : "",
      waiting ? formatSeconds(waiting) : "",
      formatRate(bytes, running),
    ]);
  const rest = totals.length - rows.length;
  const length = formatSeconds(to - from);
  const columns = ["kind", "count", "running", "of range", "waiting", "rate"];
  return [
    table([`${title}: ${length}`, ...columns], rows, 2),
    element("div", "cllab-hint", rest ? `and ${rest.toLocaleString("en")} more` : ""),
    ...idleShares(spans, from, to).map(([device, share]) => {
      const percent = share > 0.999 && share < 1 ? "over 99.9" : (100 * share).toFixed(1);
      return element("div", "cllab-idle", `${device} was idle for ${percent}% of ${length}.`);
    }),
  ];
}

export default { render };

import {
  arrowKeys,
  clamp,
  connect,
  decode,
  element,
  formatSeconds,
  onKeys,
  showLegend,
  statusBar,
} from "./shared.js";

const SMALLEST = 384; // pixels that a small grid is enlarged to
const LARGEST = 640;
const POINTER_MS = 25;
const MOST_WAITING = 8; // frames; more than this view's own receipts ever let through
const TEXT_MS = 250; // changing text costs more than painting a frame

/** @type {import("@anywidget/types").Render} */
function render({ model, el }) {
  const canvas = element("canvas", "cllab-picture");
  const context = canvas.getContext("2d", { alpha: false });
  const figures = element("span", "cllab-figures");
  const legend = element("span", "cllab-legend");
  const error = element("pre", "cllab-error");
  const printed = element("pre", "cllab-printed");
  const notice = element("pre", "cllab-notice");
  const status = statusBar(figures, legend);
  const stage = element("div", "cllab-live", canvas, status, notice, error, printed);
  canvas.role = "img";
  canvas.ariaLabel = "The live picture";
  error.role = "alert";
  notice.role = "status";
  stage.hidden = true;
  el.append(stage);

  /** @type {number[]} */ let paintedAt = []; // of the frames in motion within the last second
  let rate = 0;
  let visible = true;
  /** @type {number | null} */ let owed = null; // a receipt, held back while out of sight
  const waiting = []; // frames, in the order that they came
  let painting = Promise.resolve();
  let followsPointer = false;
  let acknowledged = 0;
  let captioned = { at: 0, kind: "" };

  function acknowledge() {
    if (owed === null || !visible) return;
    model.send({ type: "painted", number: owed });
    [acknowledged, owed] = [owed, null];
  }

  function resize({ width, height }, isFigure) {
    const longest = Math.max(width, height);
    const enlarged = isFigure ? 1 : Math.max(1, Math.ceil(SMALLEST / longest));
    const scale = isFigure ? 1 : Math.min(enlarged, LARGEST / longest);
    Object.assign(canvas, { width, height });
    canvas.style.width = `${Math.max(width * scale, 1)}px`;
    canvas.style.imageRendering = scale > 1 ? "pixelated" : "auto";
    stage.style.width = `${Math.max(width * scale, SMALLEST)}px`;
  }

  function caption(frame, now) {
    if (paintedAt.length > 2)
      rate = ((paintedAt.length - 1) * 1000) / (paintedAt[paintedAt.length - 1] - paintedAt[0]);
    captioned = { at: now, kind: frame.kind };
    stage.hidden = false;
    canvas.dataset.kind = frame.kind;
    canvas.classList.toggle("cllab-stale", Boolean(frame.error));
    error.textContent = frame.error && `${frame.error}\n${frame.retry}`;
    printed.textContent = frame.printed;
    notice.textContent = frame.notice;
    showLegend(legend, frame.legend);
    const { time, frame: count } = frame.clocks;
    figures.textContent = [
      rate && `${rate.toFixed(0)} fps`,
      frame.kernel !== null && `kernel ${formatSeconds(frame.kernel)}`,
      time !== undefined && `time ${time.toFixed(2)} s`,
      count !== undefined && `frame ${count}`,
    ]
      .filter(Boolean)
      .join(" · ");
  }

  async function paint({ frame, decoding }) {
    const bitmap = await decoding;
    await new Promise(requestAnimationFrame); // which a hidden tab never grants
    if (stage.hidden || bitmap.width !== canvas.width || bitmap.height !== canvas.height) {
      resize(bitmap, frame.figure);
    }
    context?.drawImage(bitmap, 0, 0);
    bitmap.close();
    const now = performance.now();
    if (frame.kind === "jpeg") paintedAt = [...paintedAt.filter((at) => now - at < 1000), now];
    if (frame.batch === 1 || frame.kind !== captioned.kind || now - captioned.at > TEXT_MS)
      caption(frame, now);
    if (frame.pointer && !followsPointer) followPointer(canvas, model);
    followsPointer = frame.pointer;
    if (frame.number - acknowledged < frame.batch) return;
    owed = frame.number;
    acknowledge();
  }

  const watcher = new IntersectionObserver((entries) => {
    visible = entries[entries.length - 1].isIntersecting;
    acknowledge();
  });
  watcher.observe(el);

  return connect(model, el, {
    frame(frame, [bytes]) {
      waiting.push({ frame, decoding: decode(bytes, frame.kind) });
      // Another tab's receipts keep frames coming while this one is hidden.
      if (waiting.length > MOST_WAITING) waiting.shift().decoding.then((bitmap) => bitmap.close());
      else painting = painting.then(() => paint(waiting.shift())).catch(console.error);
    },
    close() {
      visible = false;
      watcher.disconnect();
    },
  });
}

// Reports the pointer as fractions of the picture. Arrow keys and the space bar stand in for it.
function followPointer(/** @type {HTMLCanvasElement} */ canvas, model) {
  const pointer = { x: 0.5, y: 0.5, pressed: false };
  let timer = 0;
  function send() {
    clearTimeout(timer);
    timer = 0;
    model.send({ type: "pointer", ...pointer });
  }
  function report(x, y, pressed) {
    const clicked = pressed !== pointer.pressed;
    Object.assign(pointer, { x: clamp(x, 0, 1), y: clamp(y, 0, 1), pressed });
    if (clicked) send();
    else timer ||= setTimeout(send, POINTER_MS);
  }
  for (const type of /** @type {const} */ (["move", "down", "up", "cancel"])) {
    canvas.addEventListener(`pointer${type}`, (event) => {
      if (type === "down") canvas.setPointerCapture(event.pointerId);
      const { clientWidth, clientHeight } = canvas;
      report(event.offsetX / clientWidth, event.offsetY / clientHeight, Boolean(event.buttons & 1));
    });
  }
  onKeys(canvas, "The live picture. Arrow keys move the mouse, and the space bar presses it.", {
    ...arrowKeys((dx, dy) => report(pointer.x + dx / 50, pointer.y + dy / 50, pointer.pressed)),
    " ": () => report(pointer.x, pointer.y, true),
  });
  canvas.addEventListener("keyup", ({ key }) => key === " " && report(pointer.x, pointer.y, false));
  canvas.classList.add("cllab-pointed");
}

export default { render };

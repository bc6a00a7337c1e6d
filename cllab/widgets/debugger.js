import { arrayPanels } from "./debugger_arrays.js";
import { listing, variableTable } from "./debugger_code.js";
import { MARKS, unravel, valueGrid } from "./debugger_grid.js";
import { matchingStep, timeControls } from "./debugger_time.js";
import { button, clamp, connect, element, onKeys, showLegend, swatch } from "./shared.js";

const PAUSE_MS = 120; // between steps, which is longer than a held key takes to repeat
const REST_MS = 800; // without a move, after which the snapshot follows the view

/** @type {import("@anywidget/types").Render} */
function render({ model, el }) {
  const problem = element("pre", "cllab-error");
  problem.role = "alert";
  const waiting = new Map(); // by id, since every view hears the answers to every other's questions
  let close = () => {};

  // Gives a function that asks Python one question at a time, and then the newest.
  function asker(type, receive) {
    let [busy, next] = [false, null];
    return function ask(question) {
      next = busy ? question : null;
      if (busy) return;
      busy = true;
      const id = Math.random();
      waiting.set(id, (answer, buffers) => {
        busy = false;
        if (next) ask(next);
        else if (answer.problem) problem.textContent = answer.problem;
        else receive(answer, buffers, question);
      });
      el.ariaBusy = "true";
      model.send({ ...question, type, id });
    };
  }

  const disconnect = connect(model, el, {
    answer(answer, buffers) {
      const receive = waiting.get(answer.id);
      waiting.delete(answer.id);
      receive?.(answer, buffers);
      el.ariaBusy = String(waiting.size > 0);
    },
    close: () => close(),
  });
  el.classList.add("cllab-debugger");
  el.dataset.lmSuppressShortcuts = "true";
  el.append(problem);
  asker("layout", (layout, buffers) => (close = build(el, layout, buffers, asker, problem)))({});
  return disconnect;
}

function build(el, layout, buffers, asker, problem) {
  const { range, terms } = layout;
  const capitalItem = terms.item[0].toUpperCase() + terms.item.slice(1);
  /** @type {{ steps: any[], variables: string[][] }} */
  let record = { steps: [], variables: [] };
  let { item, why } = layout;
  let [now, watched, isOpening] = [0, "", true];
  let [pauseTimer, restTimer] = [0, 0];
  const shown = { watch: "", local: "" }; // the moments that those pictures are of

  const itemAt = (position) =>
    unravel(position, range.shape)
      .reverse()
      .map((id, axis) => id + range.offset[axis]);
  const within = (id) => id.map((each, axis) => each - range.offset[axis]);
  const positionOf = (id) =>
    within(id).reduceRight((flat, each, axis) => flat * range.sizes[axis] + each, 0);
  const groupOf = (id) => within(id).map((each, axis) => Math.floor(each / range.local[axis]));
  const spelt = (id) => (id.length > 1 ? `(${id.join(", ")})` : String(id[0]));

  const askSteps = asker("steps", (answer, _, question) => {
    const number = question.step ?? matchingStep(record.steps, now, answer.steps);
    [record, item] = [answer, question.item];
    itemBox.value = item.join(", ");
    group.textContent = `of ${terms.group} ${spelt(groupOf(item))}`;
    items.setCursor(positionOf(item));
    go(number);
    isOpening = false;
  });
  const askWatch = asker("watch", ({ picture, reason }, pixels, { name, moment }) => {
    if (moment !== moments().watch) return;
    showWatch(picture, pixels, picture ? `showing ${name}` : `no picture of ${name}`);
    if (reason) readout.textContent = reason;
    markStale();
  });
  const askLocal = asker("local", (memory, pixels, { moment }) => {
    if (moment !== moments().local) return;
    arrays.showLocal(memory, pixels);
    shown.local = moment;
    markStale();
  });
  const askWhy = asker("why", (answer) => {
    showWhy(answer);
    if (answer.item) askSteps({ item: answer.item, step: answer.step });
  });
  const rest = asker("rest", () => {});

  const readout = element("span", "cllab-readout");
  const time = timeControls(go);
  const code = listing(layout.source, terms.item, range.counted, goToRow);
  const variables = variableTable(terms.item, (name) => {
    watched = name === watched ? "" : name;
    go(now);
  });
  const items = valueGrid(
    { ...range, group: range.local },
    {
      label: `${capitalItem}s. Arrow keys choose one.`,
      point(at) {
        const value = at !== null && shown.watch === moments().watch && items.valueAt(at);
        const name = at === null ? "" : `${terms.item} ${spelt(itemAt(at))}`;
        readout.textContent = value ? `${name}: ${watched} = ${value}` : name;
      },
      choose: (at) => askSteps({ item: itemAt(at) }),
    },
  );
  const arrays = arrayPanels(layout.arrays, buffers, {
    readout: (text) => (readout.textContent = text),
    askWhy: (array, index) => askWhy({ array, index }),
  });
  const itemBox = textBox(capitalItem, (text) => {
    const id = (text.match(/-?\d+/g) ?? []).map(Number);
    if (id.length === range.sizes.length) askSteps({ item: id });
    else problem.textContent = `Give a ${terms.item}'s global id, as in ${item.join(", ")}.`;
  });
  const whyBox = textBox("Element to ask why of", (text) => askWhy({ text }));
  const output = layout.arrays.find(({ role }) => role === "output");
  whyBox.placeholder = output ? `${output.name}[${output.shape.map(() => 0).join(", ")}]` : "";
  const group = element("span", "cllab-hint");
  const watchTitle = element("span", "cllab-hint");
  const watchLegend = element("span", "cllab-legend");
  const happened = element("div", "cllab-happened");
  const explanation = element("div", "cllab-why");
  happened.role = explanation.role = "status";

  const inScope = () => (record.steps[now]?.variables ?? []).map((at) => record.variables[at]);
  const isInScope = (name) => inScope().some(([each]) => each === name);

  // Everything but the watch and local memory is drawn from what the browser already holds.
  function go(number) {
    now = clamp(number, 0, Math.max(record.steps.length - 1, 0));
    const step = record.steps[now];
    const hadFocus = stepper.contains(document.activeElement);
    problem.textContent = "";
    time.show(record.steps, now);
    code.show(step);
    variables.show(inScope(), step?.changed ?? [], watched);
    if (hadFocus && !stepper.contains(document.activeElement)) stepper.focus();
    arrays.showStep(step);
    happened.replaceChildren(...account(step, layout));
    // These measure the page, which is laid out only once if they follow every change to it.
    requestAnimationFrame(() => {
      code.reveal();
      variables.reveal();
    });

    if (!isInScope(watched))
      showWatch(null, [], watched ? `no ${watched} here` : range.sizes.join(" × "));
    markStale();
    // A watch runs the kernel again, on cores that the browser may need for its next step.
    clearTimeout(pauseTimer);
    pauseTimer = setTimeout(catchUp, PAUSE_MS);
    if (!isOpening) restSoon();
  }

  function moments() {
    const step = record.steps[now];
    return {
      watch: isInScope(watched) ? `${watched} ${item} ${now}` : "",
      local: arrays.hasLocal && step ? `${groupOf(item)} ${step.barriers}` : shown.local,
    };
  }

  function catchUp() {
    const { watch, local } = moments();
    if (local !== shown.local) askLocal({ item, step: now, moment: local });
    if (watch !== shown.watch) askWatch({ name: watched, item, step: now, moment: watch });
  }

  // A picture of another step is faded, so that it is not read as this one's.
  function markStale() {
    const { watch, local } = moments();
    itemPanel.ariaBusy = String(watch !== shown.watch);
    arrays.markLocalStale(local !== shown.local);
  }

  function goToRow(row) {
    const visits = [...record.steps.keys()].filter((at) => record.steps[at].row === row);
    if (visits.length) go(visits.find((at) => at > now) ?? visits[0]);
    else readout.textContent = `${capitalItem} ${spelt(item)} has no step on that line.`;
  }

  function restSoon() {
    clearTimeout(restTimer);
    restTimer = setTimeout(() => rest({ item, step: now, asking: Boolean(why) }), REST_MS);
  }

  function showWatch(picture, pixels, title) {
    shown.watch = moments().watch;
    items.paint(picture, pixels);
    watchTitle.textContent = title;
    showLegend(watchLegend, picture?.legend ?? {});
  }

  function showWhy(answer) {
    why = answer;
    problem.textContent = "";
    arrays.showWhy(why);
    whyBox.value = why?.label ?? "";
    if (!isOpening) restSoon();
    if (!why) {
      const hint = "Click a variable to watch it, or an element of an output to ask why.";
      explanation.replaceChildren(element("span", "cllab-hint", hint));
      return;
    }
    const clear = button("Clear", "Clear the question", () => {
      showWhy(null);
      whyBox.focus();
    });
    const verdict = why.verdict ? [element("strong", "", why.verdict), "\n"] : [];
    explanation.replaceChildren(element("div", "", ...verdict, why.text), clear);
  }

  const panes = element("div", "cllab-panes", code.node, variables.node);
  const stepper = element("div", "cllab-stepper", time.node, panes, happened);
  stepper.role = "group";
  onKeys(stepper, "Steps. Left and right step, up and down step over helpers.", time.keys);
  const caption = element(
    "div",
    "cllab-caption",
    element("strong", "", `${terms.item}s`),
    " ",
    watchTitle,
  );
  const itemPanel = element("div", "cllab-items", caption, items.canvas);
  const keys = [
    swatch(MARKS.read, "read"),
    swatch(MARKS.written, "written"),
    swatch(MARKS.input, "flowed in"),
  ];
  if (layout.arrays.some(({ wrong }) => wrong?.length)) keys.push(swatch(MARKS.wrong, "wrong"));
  el.append(
    element(
      "div",
      "cllab-heading",
      element("strong", "", layout.kernel),
      element("label", "", `${terms.item} `, itemBox, " ", group),
      element("label", "", "why ", whyBox),
    ),
    stepper,
    element("div", "cllab-grids", itemPanel, ...arrays.nodes),
    element("div", "cllab-status", element("span", "cllab-legend", watchLegend, ...keys), readout),
    explanation,
    ...layout.notes.map((note) => element("div", "cllab-note", note)),
    problem,
  );
  showWhy(why);
  askSteps({ item, step: layout.step });
  return () => {
    clearTimeout(pauseTimer);
    clearTimeout(restTimer);
    items.release();
    arrays.release();
  };
}

function textBox(label, enter) {
  const node = Object.assign(element("input", "cllab-box"), { ariaLabel: label });
  node.spellcheck = false;
  node.addEventListener("keydown", (event) => event.key === "Enter" && enter(node.value));
  return node;
}

// Where a step is, and what it read and wrote.
function account(step, { source, terms }) {
  if (!step) return [element("div", "cllab-hint", `This ${terms.item} took no step.`)];
  const { file, line } = source[step.row] ?? {};
  const place = line ? `After ${file ? `${file}, ` : ""}line ${line}` : "After this step";
  const accesses = (verb, colour, list = []) => {
    const texts = list.map((access) => element("code", "", access[3]));
    return list.length ? [element("div", "cllab-accesses", swatch(colour, verb), ...texts)] : [];
  };
  return [
    element("div", "", element("strong", "", place), step.context ? `: ${step.context}` : ""),
    ...accesses("read", MARKS.read, step.reads),
    ...accesses("wrote", MARKS.written, step.writes),
    ...(step.notes ?? []).map((note) => element("div", "cllab-note", note)),
  ];
}

export default { render };

import { unravel, valueGrid } from "./debugger_grid.js";
import { element } from "./shared.js";

const ROLES = { input: "", before: "before the launch", output: "after the launch", local: "" };
const MAX_RUN = 4096; // elements of one access that are marked

// A grid for each array. One that is written also has its first contents, which are shown only
// when they flowed into the element asked about.
export function arrayPanels(arrays, buffers, { readout, askWhy }) {
  const panels = arrays.map((array) => {
    const { name, role, shape } = array;
    const asks = role === "output";
    const grid = valueGrid(array, {
      label: `${name} ${ROLES[role]}. Arrow keys ${asks ? "ask why of" : "read"} an element.`,
      point(at) {
        const value = at === null ? undefined : grid.valueAt(at);
        const place = at === null ? "" : `${name}[${unravel(at, shape).join(", ")}]`;
        readout(value ? `${place} = ${value}` : place);
      },
      choose: (at) => asks && askWhy(name, at),
    });
    grid.paint(array.picture, buffers);
    grid.mark("wrong", array.wrong ?? []);
    const when = element("span", "", ROLES[role]);
    const detail = element("span", "cllab-hint", ` ${role === "input" ? array.space : ""}`, when);
    const caption = element("div", "cllab-caption", element("strong", "", name), detail);
    const node = element("div", "", caption, grid.canvas);
    Object.assign(node.dataset, { array: name, role });
    node.hidden = role === "before";
    return { name, role, grid, node, when };
  });

  const touched = (accesses, name) =>
    accesses
      .filter(([array]) => array === name)
      .flatMap(([, first, count]) =>
        Array.from({ length: Math.min(count, MAX_RUN) }, (_, at) => first + at),
      );

  return {
    // Those that come and go are last, so that no grid moves from under the pointer.
    nodes: panels.map(({ node }) => node).sort((a, b) => Number(a.hidden) - Number(b.hidden)),
    hasLocal: panels.some(({ role }) => role === "local"),
    showStep(step) {
      for (const { name, role, grid } of panels) {
        if (role === "before") continue;
        grid.mark("read", touched(step?.reads ?? [], name));
        grid.mark("written", touched(step?.writes ?? [], name));
      }
    },
    showWhy(why) {
      for (const { name, role, grid, node } of panels) {
        const inputs = why?.inputs[name] ?? [];
        if (role !== "output") grid.mark("input", inputs);
        if (role === "before") node.hidden = !inputs.length;
        else grid.setCursor(why?.array === name ? why.index : -1);
      }
    },
    showLocal(memory, pixels) {
      for (const { name, role, grid, when } of panels) {
        if (role !== "local") continue;
        grid.paint(memory.pictures[name], pixels);
        when.textContent = memory.when;
      }
    },
    markLocalStale(isStale) {
      for (const { role, node } of panels) if (role === "local") node.ariaBusy = String(isStale);
    },
    release() {
      for (const { grid } of panels) grid.release();
    },
  };
}

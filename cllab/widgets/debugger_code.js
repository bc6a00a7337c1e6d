import { element } from "./shared.js";

// The source, with how many work-items ran each line. `goTo(row)` hears of a click on a line.
export function listing(source, itemTerm, counted, goTo) {
  const heading = (text, title) => Object.assign(element("th", "", text), { title });
  const head = element(
    "tr",
    "",
    heading(
      `${itemTerm.replace("work-", "")}s`,
      `How many of ${counted.toLocaleString("en")} ${itemTerm}s ran the line`,
    ),
    heading("lanes", "The share of a warp's lanes that was active on the line"),
    element("th"),
    element("th"),
  );
  const body = element("tbody");
  const rows = source.map(({ file, line, text, items, active }, at) => {
    if (file !== (source[at - 1]?.file ?? "")) {
      const name = Object.assign(element("td", "cllab-file", file || "the cell"), { colSpan: 4 });
      body.append(element("tr", "", name));
    }
    const share = active === null ? "" : `${Math.round(active * 100)}%`;
    const lanes = element("td", "cllab-lanes", share);
    if (active !== null && active < 1) lanes.style.setProperty("--share", share);
    const row = element(
      "tr",
      items === 0 ? "cllab-unrun" : "",
      element("td", "", items?.toLocaleString("en") ?? ""),
      lanes,
      element("td", "", String(line)),
      element("td", "cllab-code", text),
    );
    // A drag that selects text to copy is no wish to move.
    row.addEventListener("click", () => getSelection()?.isCollapsed !== false && goTo(at));
    body.append(row);
    return row;
  });
  const table = element("table", "", element("thead", "", head), body);
  const node = element("div", "cllab-listing", table);
  /** @type {HTMLElement[]} */ let marked = [];

  function show(step) {
    for (const row of marked) {
      row.ariaCurrent = null;
      row.classList.remove("cllab-caller");
    }
    const [current, callers] = [rows[step?.row], (step?.callers ?? []).map((at) => rows[at])];
    marked = [current, ...callers].filter(Boolean);
    for (const row of callers) row?.classList.add("cllab-caller");
    if (current) current.ariaCurrent = "step";
  }

  // Not scrollIntoView, which would move the notebook too.
  function reveal() {
    const current = marked.find((row) => row.ariaCurrent);
    if (!current) return;
    const top = current.offsetTop - node.scrollTop;
    if (top < head.offsetHeight || top + current.offsetHeight > node.clientHeight)
      node.scrollTop = current.offsetTop - node.clientHeight / 2;
  }
  return { node, show, reveal };
}

// The variables in scope. `watch(name)` hears of a click on a name.
export function variableTable(itemTerm, watch) {
  const body = element("tbody");
  const node = element("div", "cllab-variables", element("table", "", body));
  const rows = new Map(); // kept from step to step, so that the focus stays on a name

  function rowFor(name) {
    const label = element("button", "cllab-name", name);
    label.title = `Watch ${name} in every ${itemTerm}`;
    label.addEventListener("click", () => watch(name));
    const [type, value] = [element("td", "cllab-hint"), element("td", "cllab-value")];
    const row = element("tr", "", type, element("td", "", label), value);
    row.dataset.name = name;
    return { row, label, type, value };
  }

  function show(variables, changed, watched) {
    const wanted = variables.map(([name, cType, text]) => {
      if (!rows.has(name)) rows.set(name, rowFor(name));
      const { row, label, type, value } = rows.get(name);
      type.title = cType;
      type.textContent = cType.replace(
        /\b(const|volatile|restrict|global|local|constant)\b ?/g,
        "",
      );
      value.textContent = text;
      label.ariaPressed = String(name === watched);
      row.classList.toggle("cllab-changed", changed.includes(name));
      return row;
    });
    for (const row of [...body.children]) if (!wanted.includes(row)) row.remove();
    for (const [at, row] of wanted.entries())
      if (body.children[at] !== row) body.insertBefore(row, body.children[at] ?? null);
  }

  function reveal() {
    const fresh = [...body.rows].findLast((row) => row.classList.contains("cllab-changed"));
    const top = fresh ? fresh.offsetTop - node.scrollTop : 0;
    if (fresh && (top < 0 || top + fresh.offsetHeight > node.clientHeight))
      node.scrollTop = fresh.offsetTop - node.clientHeight / 2;
  }
  return { node, show, reveal };
}

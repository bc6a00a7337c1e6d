// How far to indent a line of C, from the tokens before it.

/** @typedef {{ close: string, indent: number, align?: number, isHeader?: boolean,
 *   inCase?: boolean }} Bracket */

export const startIndent = () => ({
  /** @type {Bracket[]} */ open: [], // never changed in place, since copies of the state share it
  line: 0, // the indentation of the line on which the statement in hand began
  awaitsBody: false, // just after `if (...)`, `else` and the like
  last: "",
});

const CLOSES = { "{": "}", "(": ")", "[": "]" };

export function noteToken(state, stream) {
  const [text, top] = [stream.current(), state.open.at(-1)];
  const beginsLine = !stream.string.slice(0, stream.start).trim();
  if (beginsLine && (!top || top.close === "}")) state.line = stream.indentation();
  state.awaitsBody = text === "else" || text === "do";
  if (Object.hasOwn(CLOSES, text)) {
    const hasMore = text !== "{" && /^\s*(?!\/[/*])\S/.test(stream.string.slice(stream.pos));
    const align = hasMore ? stream.column() + 1 : undefined;
    const isHeader = text === "(" && /^(if|for|while)$/.test(state.last);
    state.open = [...state.open, { close: CLOSES[text], indent: state.line, align, isHeader }];
  } else if (top && text === top.close) {
    state.open = state.open.slice(0, -1);
    state.awaitsBody = Boolean(top.isHeader);
  } else if (text === "}") {
    // A bracket that was left open must not spoil the rest of the cell.
    const block = state.open.findLastIndex(({ close }) => close === "}");
    state.open = state.open.slice(0, Math.max(block, 0));
  } else if (top && (text === "case" || text === "default")) {
    state.open = [...state.open.slice(0, -1), { ...top, inCase: true }];
  }
  state.last = text;
}

// `after` is the text of the line to indent.
export function indent({ open, line, awaitsBody }, after, { unit }) {
  const top = open.at(-1);
  if (top && after.startsWith(top.close)) return top.indent;
  if (top && top.close !== "}") return top.align ?? top.indent + unit;
  if (awaitsBody) return after.startsWith("{") ? line : line + unit;
  if (!top) return 0;
  return top.indent + (top.inCase && !/^(case|default)\b/.test(after) ? 2 : 1) * unit;
}

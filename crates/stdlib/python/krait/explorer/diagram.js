// Draws a state as boxes and arrows.
//
// The call stack is the first column, and every other box lies to the right of what refers to it. An arrow that passes
// a column has a lane of its own there, so no arrow crosses a box.

/** @typedef {{label: string, value: Value, opensPart?: boolean, isVariable?: boolean, isChanged?: boolean}} Line */
/**
 * @typedef {object} Box
 * @property {Thing} thing
 * @property {Line[]} lines
 * @property {string} tag
 * @property {number} column
 * @property {number} x
 * @property {number} y
 * @property {number} width
 * @property {number} height
 */
/** @typedef {{from: Box, to: Box, line: number, lanes: Map<number, number>}} Arrow `lanes` has a height for each column passed. */

const [BAND, LINE, PADDING, COLUMN_GAP, BOX_GAP, LANE_GAP, TOP, LEFT] = [24, 18, 8, 42, 20, 9, 26, 22];
const STATE_TAGS = { running: "waiting", created: "not started", suspended: "suspended", delegating: "suspended", finished: "returned" };
const LONGEST_CELL = 24;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `12px ${getComputedStyle(document.documentElement).getPropertyValue("--mono")}`;

/** @param {string} text */
function fitted(text) {
  const characters = [...text];
  return characters.length > LONGEST_CELL ? `${characters.slice(0, LONGEST_CELL - 1).join("")}…` : text;
}

/** @param {string} text */
function widthOf(text) {
  return ruler.measureText(fitted(text)).width;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/**
 * @param {Thing} thing
 * @param {boolean} classic
 * @returns {Line[]}
 */
function linesOf(thing, classic) {
  const more = thing.more ? [{ label: "…", value: `${thing.more} more` }] : [];
  const lines = thing.rows.map(([label, value]) => ({ label, value }));
  if (thing.kind !== "frame") return [...lines, ...more];
  const variables = [...more, ...lines.slice(2).map((line) => ({ ...line, isVariable: true }))];
  const stack = thing.stack.filter((value) => !classic || value !== null).map((value, at) => ({ label: `stack[${at}]`, value }));
  const opened = (/** @type {Line[]} */ part) => part.map((line, at) => ({ ...line, opensPart: at === 0 }));
  if (thing.between) lines[0].label += " (via library)";
  return [...lines.slice(0, 2), { label: "f_lasti", value: String(lastiOf(thing, classic)) }, ...opened(variables), ...opened(stack)];
}

/**
 * @param {Thing} thing
 * @param {Line[]} lines
 * @param {string} tag
 * @returns {Box}
 */
function boxOf(thing, lines, tag) {
  const widths = lines.map(({ label, value }) => widthOf(label) + 14 + (typeof value === "number" ? 8 : widthOf(value ?? "NULL")));
  const width = Math.ceil(Math.max(56, widthOf(thing.title) + (tag ? 18 + 6 * tag.length : 4), ...widths)) + 2 * PADDING;
  return { thing, lines, tag, column: 0, x: 0, y: 0, width, height: BAND + LINE * lines.length + (lines.length ? 3 : 0) };
}

/** @param {Arrow} arrow */
function startHeight({ from, line }) {
  return from.y + BAND + LINE * (line + 0.5) + 1;
}

/**
 * Puts each box one column beyond the furthest box that refers to it, leaving out the references that close a cycle.
 * @param {Box[]} roots
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows
 */
function assignColumns(roots, boxes, arrows) {
  /** @type {Box[]} */
  const order = [];
  const seen = new Set(roots);
  const targets = (/** @type {Box} */ box) => arrows.filter(({ from }) => from === box).map(({ to }) => to);
  const visit = (/** @type {Box} */ box) => {
    seen.add(box);
    targets(box).forEach((target) => seen.has(target) || visit(target));
    order.unshift(box);
  };
  roots.forEach(visit);
  boxes.forEach((box) => seen.has(box) || visit(box));
  boxes.forEach((box) => (box.column = roots.includes(box) ? 0 : 1));
  for (const [place, box] of order.entries()) {
    const later = targets(box).filter((target) => !roots.includes(target) && order.indexOf(target) > place);
    later.forEach((target) => (target.column = Math.max(target.column, box.column + 1)));
  }
}

/**
 * Stacks a column's boxes and lanes, each as near as it can be to the height of the arrows that lead to it.
 * @param {number} column
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows
 */
function stackColumn(column, boxes, arrows) {
  const arriving = (/** @type {Arrow} */ arrow) =>
    arrow.lanes.get(column - 1) ?? (arrow.from.column < column ? startHeight(arrow) : arrow.to.y + BAND / 2);
  const passing = arrows.filter(({ from, to }) => (from.column - column) * (to.column - column) < 0);
  const items = [
    ...passing.map((arrow) => ({ wish: arriving(arrow), height: 0, put: (/** @type {number} */ y) => arrow.lanes.set(column, y) })),
    ...boxes.map((box) => {
      const heights = arrows.filter(({ from, to }) => to === box && from.column < column).map(arriving);
      const wish = heights.length ? heights.reduce((sum, height) => sum + height) / heights.length : Infinity;
      return { wish, height: box.height, put: (/** @type {number} */ y) => (box.y = y) };
    }),
  ];
  if (column > 0) items.sort((first, second) => first.wish - second.wish);
  let [bottom, wasBox] = [TOP - LANE_GAP, false];
  for (const { wish, height, put } of items) {
    const least = bottom + (wasBox && height ? BOX_GAP : wasBox || (height && bottom >= TOP) ? 1.5 * LANE_GAP : LANE_GAP);
    const y = Math.max(least, wish === Infinity ? 0 : wish - Math.min(height, BAND) / 2 - height / 3);
    put(y);
    [bottom, wasBox] = [y + height, height > 0];
  }
}

/**
 * @param {Element} svg
 * @param {Arrow} arrow
 * @param {[left: number, right: number][]} edges Of each column.
 */
function drawArrow(svg, arrow, edges) {
  const { from, to } = arrow;
  const [y, end] = [startHeight(arrow), to.y + BAND / 2];
  const isCall = from.column === 0 && to.column === 0 && arrow.line === 0;
  const leavesLeft = isCall || to.column < from.column;
  const start = leavesLeft ? from.x : from.x + from.width - PADDING - 3;
  let [path, tip, direction] = [`M${start},${y}`, to.x, 1];
  if (isCall) {
    path += `C${start - 24},${y} ${tip - 28},${end} ${tip - 6},${end}`;
  } else if (to.column === from.column) {
    [tip, direction] = [to.x + to.width, -1];
    const side = edges[from.column][1];
    path += `H${side}C${side + 30},${y} ${side + 30},${end} ${side + 6},${end}H${tip + 6}`;
  } else {
    direction = leavesLeft ? -1 : 1;
    const [near, far] = leavesLeft ? [1, 0] : [0, 1];
    let [x, height] = [edges[from.column][far], y];
    path += `H${x}`;
    for (let column = from.column + direction; column !== to.column + direction; column += direction) {
      const [entry, lane] = [edges[column][near] - 6 * direction, arrow.lanes.get(column) ?? end];
      path += `C${(x + entry) / 2},${height} ${(x + entry) / 2},${lane} ${entry},${lane}`;
      tip = leavesLeft ? to.x + to.width : to.x;
      [x, height] = [column === to.column ? tip - 6 * direction : edges[column][far], lane];
      path += `H${x}`;
    }
  }
  const sort = to.thing.kind === "code" ? "code" : to.thing.kind === "frame" && ["frame", "generator"].includes(from.thing.kind) ? from.thing.kind : "";
  const group = addShape(svg, "g", { class: `arrow ${sort}`, "data-from": from.thing.title, "data-label": from.lines[arrow.line].label, "data-to": to.thing.title });
  addShape(group, "path", { class: "shaft", d: path });
  addShape(group, "circle", { cx: start, cy: y, r: 2.8 });
  addShape(group, "path", { d: `M${tip},${end}l${-8 * direction},-3.5v7z` });
}

/**
 * @param {Element} svg
 * @param {Box} box
 * @param {Thing | undefined} earlier
 */
function drawBox(svg, { thing, lines, tag, x, y, width, height }, earlier) {
  const look = tag === "running" || tag === "freed" ? tag : tag && tag !== "waiting" ? "resting" : "";
  const group = addShape(svg, "g", { class: `node ${thing.kind} ${look}`, transform: `translate(${x},${y})`, "data-id": thing.id, "data-title": thing.title });
  const rx = thing.kind === "code" ? 12 : 3;
  addShape(group, "rect", { class: "paper", width, height, rx });
  addShape(group, "rect", { class: "band", width, height: BAND, rx });
  addShape(group, "text", { class: "title", x: PADDING, y: BAND / 2 }, fitted(thing.title));
  if (tag) addShape(group, "text", { class: "tag", x: width - PADDING, y: BAND / 2, "text-anchor": "end" }, tag);
  lines.forEach(({ label, value, opensPart, isVariable, isChanged }, at) => {
    const [top, row] = [BAND + LINE * at + 1, addShape(group, "g", { "data-label": label })];
    if (isChanged) addShape(row, "rect", { class: "changed", y: top, width, height: LINE });
    if (opensPart) addShape(row, "path", { class: "divider", d: `M0,${top}h${width}` });
    addShape(row, "text", { class: isVariable ? "variable" : "label", x: PADDING, y: top + LINE / 2 }, fitted(label));
    if (typeof value === "number") return;
    addShape(row, "text", { class: "value", x: width - PADDING, y: top + LINE / 2, "text-anchor": "end" }, fitted(value ?? "NULL"));
    addShape(row, "title", {}, value ?? "NULL");
  });
  addShape(group, "rect", { class: "outline", width, height, rx });
  if (thing.references) {
    const count = String(thing.references);
    const [size, isChanged] = [10 + 6 * count.length, earlier && earlier.references !== thing.references];
    addShape(group, "rect", { class: `badge ${isChanged ? "changed" : ""}`, x: width - size + 6, y: -9, width: size, height: 16, rx: 8 });
    addShape(group, "text", { class: "references", x: width - size / 2 + 6, y: -1 }, count);
  }
}

/**
 * The boxes of a state, with what changed marked, and an outline of each object that has just been freed.
 * @param {Span} span
 * @param {boolean} classic
 */
function boxesOf({ before, after, notes, step }, classic) {
  const boxes = [...after.values()].sort((first, second) => first.id - second.id).map((thing) => {
    const [earlier, lines] = [before.get(thing.id), linesOf(thing, classic)];
    const old = earlier ? linesOf(earlier, classic) : lines;
    for (const line of lines) {
      const isNoise = line.label === "f_lasti" ? thing.state === "running" : line.label.startsWith("stack[");
      line.isChanged = !isNoise && !old.some(({ label, value }) => label === line.label && value === line.value);
    }
    if (thing.id === callsOf(step).at(-1) && step[3]) lines[0].value = "more frames";
    return boxOf(thing, lines, thing.id === callsOf(step)[0] ? "running" : thing.state ? STATE_TAGS[thing.state] : "");
  });
  const freed = freedIn(notes).flatMap((id) => before.get(id) ?? []);
  return [...boxes, ...freed.map((thing) => boxOf({ ...thing, references: 0 }, [], "freed"))];
}

/**
 * @param {Element} svg
 * @param {Span} span
 * @param {boolean} classic
 */
function drawDiagram(svg, span, classic) {
  const boxes = boxesOf(span, classic);
  const boxFor = (/** @type {Value} */ id) => boxes.find(({ thing }) => thing.id === id) ?? [];
  const roots = callsOf(span.step).flatMap(boxFor).reverse();
  /** @type {Arrow[]} */
  const arrows = boxes.flatMap((from) =>
    from.lines.flatMap(({ value }, line) => [boxFor(value)].flat().map((to) => ({ from, to, line, lanes: new Map() }))),
  );
  assignColumns(roots, boxes, arrows);
  /** @type {[left: number, right: number][]} */
  const edges = [];
  for (let column = 0; boxes.some((box) => box.column >= column); column++) {
    const own = column ? boxes.filter((box) => box.column === column) : roots;
    const [left, width] = [column ? edges[column - 1][1] + COLUMN_GAP : LEFT, Math.max(0, ...own.map((box) => box.width))];
    own.forEach((box) => Object.assign(box, { x: left, width: column ? box.width : width }));
    edges.push([left, left + width]);
    stackColumn(column, own, arrows);
  }
  svg.replaceChildren();
  addShape(svg, "text", { class: "caption", x: LEFT, y: 9 }, "call stack");
  if (edges.length > 1) addShape(svg, "text", { class: "caption", x: edges[1][0], y: 9 }, "objects");
  boxes.forEach((box) => drawBox(svg, box, span.before.get(box.thing.id)));
  arrows.forEach((arrow) => drawArrow(svg, arrow, edges));
  const width = (edges.at(-1)?.[1] ?? 0) + 26;
  const height = Math.max(0, ...boxes.map((box) => box.y + box.height), ...arrows.flatMap(({ lanes }) => [...lanes.values()])) + 10;
  const panel = svg.parentElement ?? svg;
  const scale = Math.max(0.7, Math.min(1.15, panel.clientWidth / width, panel.clientHeight / height));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", String(Math.floor(width * scale)));
  svg.setAttribute("height", String(Math.floor(height * scale)));
}

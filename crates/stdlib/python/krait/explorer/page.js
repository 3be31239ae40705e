// The controls and the panels. Text from the script is only ever set as text.

const MOST_OUTPUT_SHOWN = 2000;

const [timeline, byLineChoice, byInstructionChoice, classicChoice] = ["timeline", "by-line", "by-instruction", "classic"].map(
  (id) => /** @type {HTMLInputElement} */ (byId(id)),
);

/** The step in view, the steps that the controls stop at, and the frame that was clicked on. */
const view = { step: 0, stops: [0], chosen: /** @type {number | undefined} */ (undefined), listing: /** @type {Instruction[]} */ ([]) };

/**
 * @param {Element} parent
 * @param {string} tag
 */
function addElement(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

/**
 * Marks one row of a panel, and scrolls to it if asked.
 * @param {HTMLElement} panel
 * @param {string} mark
 * @param {number} place
 */
function markRow(panel, mark, place, reveals = false) {
  panel.querySelector(`.${mark}`)?.classList.remove(mark);
  const row = panel.children[place];
  if (!(row instanceof HTMLElement)) return;
  row.classList.add(mark);
  const below = row.offsetTop - panel.scrollTop;
  if (reveals && (below < 0 || below > panel.clientHeight - 2 * row.offsetHeight)) panel.scrollTop = row.offsetTop - panel.clientHeight / 3;
}

/**
 * The frame whose bytecode tells the most: the one that has just yielded or returned, or else the running one.
 * @param {Span} span
 * @returns {{id: number, code?: number, offset: number, state?: string} | undefined}
 */
function frameInFocus({ after, step }) {
  const [done, , , , , notes] = step;
  const last = notes.findLast(([kind]) => kind !== "free")?.[0];
  if (view.chosen !== undefined) return after.get(view.chosen);
  if (done && (last === "yield" || last === "return")) return after.get(done[0]) ?? { id: done[0], code: done[1], offset: done[2] };
  return after.get(callsOf(step)[0]);
}

/**
 * @param {Span} span
 * @param {boolean} classic
 */
function showCode(span, classic) {
  const [frame, running] = [frameInFocus(span), span.after.get(callsOf(span.step)[0])];
  if (!frame || !running) return;
  const [panel, code, next] = [byId("bytecode"), frame.code ?? 0, span.step[1]];
  const listing = listingOf(code, classic);
  if (view.listing !== listing) {
    view.listing = listing;
    panel.replaceChildren();
    listing.forEach(([, offset, line, name, arg, remark], at) => {
      const row = addElement(panel, "div", line === listing[at - 1]?.[2] ? "row" : "row opens-line");
      addElement(row, "span", "number", String(offset));
      addElement(row, "span", "name", `${name} `);
      addElement(row, "span", "remark", remark || String(arg ?? ""));
      row.title = `line ${line ?? "none"}: ${name} ${arg ?? ""} ${remark && `(${remark})`}`;
    });
  }
  const lasti = lastiOf(frame, classic);
  byId("bytecode-of").textContent = `${codes[code].name}, f_lasti = ${lasti}`;
  markRow(panel, "done", listing.findIndex(([, offset]) => offset === lasti), true);
  markRow(panel, "next", frame.id === running.id && next >= 0 ? placeUpTo(listing, next - 1) + 1 : -1, lasti < 0);
  markRow(byId("source"), "done", (lineAt([frame.id, code, frame.offset]) ?? 0) - 1, true);
  markRow(byId("source"), "next", (lineAt([running.id, running.code ?? 0, next]) ?? 0) - 1);
}

/**
 * @param {Span} span
 * @param {boolean} classic
 */
function showStack({ after, step }, classic) {
  const frame = after.get(view.chosen ?? callsOf(step)[0]);
  byId("stack-of").textContent = codes[frame?.code ?? 0].name;
  byId("stack").replaceChildren();
  for (const value of (frame?.stack ?? []).toReversed()) {
    if (!classic || value !== null) addElement(byId("stack"), "li", "", describe(value, after));
  }
}

/** @param {number} count */
function showOutput(count) {
  const panel = byId("output");
  const shown = recording.output.slice(Math.max(0, count - MOST_OUTPUT_SHOWN), count);
  panel.replaceChildren(count > MOST_OUTPUT_SHOWN ? "…" : "");
  for (const [text, isError] of shown) {
    if (isError) addElement(panel, "span", "error", text);
    else panel.append(text);
  }
  if (view.step >= steps.length - 1 && recording.error && !recording.isCutOff) addElement(panel, "span", "error", recording.error);
  panel.normalize();
  panel.scrollTop = panel.scrollHeight;
}

/** @param {string} sentence */
function showSentence(sentence) {
  byId("sentence").replaceChildren();
  const line = addElement(byId("sentence"), "span");
  sentence.split(CODE_MARK).forEach((part, at) => addElement(line, at % 2 ? "code" : "span", "", part));
}

function render() {
  const [classic, step] = [classicChoice.checked, steps[view.step]];
  const place = view.stops.findIndex((stop) => stop >= view.step);
  const byLine = byLineChoice.checked && view.stops[place] === view.step;
  const previous = view.stops[place] === view.step ? (view.stops[place - 1] ?? -1) : view.step - 1;
  /** @type {Span} */
  const span = {
    before: stateAfter(previous),
    after: stateAfter(view.step),
    notes: steps.slice(previous + 1, view.step + 1).flatMap((each) => each[5]),
    step,
    printed: recording.output.slice(steps[previous]?.[4] ?? 0, step[4]).map(([text]) => text).join(""),
  };
  showSentence(sentenceFor(span, byLine, classic));
  showCode(span, classic);
  showStack(span, classic);
  showOutput(step[4]);
  drawDiagram(byId("diagram"), span, classic);
  Object.assign(timeline, { max: view.stops.length - 1, value: place });
  byId("position").textContent = `step ${(place + 1).toLocaleString("en")} of ${view.stops.length.toLocaleString("en")}`;
  for (const id of ["first", "back"]) byId(id).toggleAttribute("disabled", view.step === 0);
  for (const id of ["forward", "last"]) byId(id).toggleAttribute("disabled", view.step === steps.length - 1);
}

/** @param {number | undefined} step */
function goTo(step) {
  if (step === undefined) return;
  Object.assign(view, { step, chosen: undefined });
  render();
}

function chooseStops() {
  view.stops = stopsFor(byLineChoice.checked, classicChoice.checked);
  render();
}

/** @param {number[]} stops */
const goForward = (stops) => goTo(stops.find((stop) => stop > view.step));
/** @param {number[]} stops */
const goBack = (stops) => goTo(stops.findLast((stop) => stop < view.step));

/** @type {Record<string, () => void>} */
const KEYS = {
  Home: () => goTo(0),
  End: () => goTo(steps.length - 1),
  ArrowLeft: () => goBack(view.stops),
  ArrowRight: () => goForward(view.stops),
  ArrowUp: () => goBack(stopsFor(false, classicChoice.checked)),
  ArrowDown: () => goForward(stopsFor(false, classicChoice.checked)),
  l: () => byLineChoice.click(),
  i: () => byInstructionChoice.click(),
  c: () => classicChoice.click(),
};

function listen() {
  Object.entries({ first: KEYS.Home, back: KEYS.ArrowLeft, forward: KEYS.ArrowRight, last: KEYS.End }).forEach(([id, action]) =>
    byId(id).addEventListener("click", action),
  );
  timeline.addEventListener("input", () => goTo(view.stops[timeline.valueAsNumber]));
  [byLineChoice, byInstructionChoice, classicChoice].forEach((choice) => choice.addEventListener("change", chooseStops));
  addEventListener("resize", render);
  addEventListener("keydown", (event) => {
    const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
  byId("diagram").addEventListener("click", ({ target }) => {
    const frame = target instanceof Element && target.closest(".node.frame:not(.freed)");
    view.chosen = frame ? Number(frame.getAttribute("data-id")) : undefined;
    render();
  });
}

document.title = `${recording.name} – krait explorer`;
byId("name").textContent = recording.name;
classicChoice.checked = recording.classic;
recording.source.forEach((text, at) => {
  const row = addElement(byId("source"), "div", "row");
  addElement(row, "span", "number", String(at + 1));
  addElement(row, "span", "", text);
});
if (recording.isCutOff) {
  const rest = recording.error ? `, and ended with ${recording.error}` : "";
  byId("notice").textContent = `Recording stopped after ${steps.length.toLocaleString("en")} instructions; the script ran on unrecorded${rest}.`;
  byId("notice").hidden = false;
}
if (steps.length) {
  listen();
  chooseStops();
} else {
  showSentence(`The script did not start${recording.error ? `: ${asCode(recording.error)}` : ""}.`);
  showOutput(recording.output.length);
  document.querySelectorAll("button, input").forEach((control) => control.toggleAttribute("disabled", true));
}

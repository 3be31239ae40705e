// The recording that the page holds, and the state of the program at any of its steps.
//
// A step lists only the nodes that changed, and a node is made of pieces, each of which is stored once.

/** @typedef {string | number | null} Value A text, the number of a node, or the null before a call's arguments. */
/** @typedef {[label: string, value: Value]} Row */
/**
 * @typedef {object} Head What a node is.
 * @property {string} kind
 * @property {string} title
 * @property {number} [more] How many rows are left out.
 * @property {number} [code] This and the rest are a frame's.
 * @property {"running" | "created" | "suspended" | "delegating" | "finished"} [state]
 * @property {number} [between] How many frames of library code lie between it and the caller shown.
 * @property {Value} [owner] Its generator.
 */
/** @typedef {Head & {id: number, rows: Row[], references: number, stack: Value[], offset: number}} Thing */
/** @typedef {[id: number, head?: number, rows?: number, references?: number, stack?: number, offset?: number]} Change */
/** @typedef {[kind: string, node: number, code?: number, value?: string]} Note */
/** @typedef {[frame: number, code: number, offset: number]} Place */
/**
 * The instruction that ran, the offset of the next one, the piece that lists the running frames (innermost first),
 * whether there are more of those, the count of pieces of output, what happened, and what changed.
 * @typedef {[done: Place | null, next: number, calls: number, deeper: number, written: number, notes: Note[], changes: Change[]]} Step
 */
/** @typedef {[real: number, offset: number, line: number | null, name: string, arg: number | null, remark: string]} Instruction */
/** @typedef {{name: string, isFunction: boolean, modern: Instruction[], classic: Instruction[]}} Code */
/**
 * @typedef {object} Recording
 * @property {string} name
 * @property {string[]} source
 * @property {Code[]} codes
 * @property {[text: string, isError: boolean][]} output
 * @property {string | null} error
 * @property {boolean} isCutOff
 * @property {boolean} classic
 * @property {any[]} pieces
 * @property {Step[]} steps
 */
/** @typedef {Map<number, Thing>} State */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Recording} */
const recording = JSON.parse(byId("data").textContent ?? "");
const { steps, pieces, codes } = recording;

const KEYFRAME_DISTANCE = 200;
/** The changes that are in force before every so many steps. @type {Map<number, Change>[]} */
const keyframes = [];
/** What each node last was, for when it has been freed. @type {Map<number, Head>} */
const heads = new Map();

/**
 * @param {Map<number, Change>} inForce
 * @param {Step} step
 */
function applyStep(inForce, step) {
  for (const change of step[6]) {
    if (change.length > 1) inForce.set(change[0], change);
    else inForce.delete(change[0]);
  }
}

/**
 * @param {Change} change
 * @returns {Thing}
 */
function thingOf([id, head = 0, rows = 0, references = 0, stack, offset = 0]) {
  const all = pieces[rows].map((/** @type {number} */ row) => pieces[row]);
  return { ...pieces[head], id, rows: all, references, stack: stack === undefined ? [] : pieces[stack], offset };
}

/**
 * The state after a step; before the first, it is empty.
 * @param {number} index
 * @returns {State}
 */
function stateAfter(index) {
  if (index < 0) return new Map();
  const keyframe = Math.floor(index / KEYFRAME_DISTANCE);
  const inForce = new Map(keyframes[keyframe]);
  steps.slice(keyframe * KEYFRAME_DISTANCE, index + 1).forEach((step) => applyStep(inForce, step));
  return new Map([...inForce].map(([id, change]) => [id, thingOf(change)]));
}

/**
 * The running frames, innermost first.
 * @param {Step} step
 * @returns {number[]}
 */
function callsOf(step) {
  return pieces[step[2]];
}

/**
 * @param {number} code
 * @param {boolean} classic
 */
function listingOf(code, classic) {
  return classic ? codes[code].classic : codes[code].modern;
}

/**
 * The place of the last instruction up to a real offset, or -1.
 * @param {Instruction[]} listing
 * @param {number} real
 */
function placeUpTo(listing, real) {
  let [low, high] = [0, listing.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (listing[middle][0] <= real) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * @param {number} code
 * @param {number} real
 * @returns {Instruction | undefined}
 */
function instructionAt(code, real, classic = false) {
  const listing = listingOf(code, classic);
  const found = listing[placeUpTo(listing, real)];
  return found?.[0] === real ? found : undefined;
}

/** @param {Place | null} place */
function lineAt(place) {
  return (place && instructionAt(place[1], place[2])?.[2]) ?? null;
}

/**
 * A frame's f_lasti in either notation.
 * @param {{code?: number, offset: number, state?: string}} frame
 * @param {boolean} classic
 */
function lastiOf({ code = 0, offset, state }, classic) {
  return classic ? Math.max(-1, 2 * (placeUpTo(codes[code].classic, offset) - Number(state === "delegating"))) : offset;
}

/**
 * Whether this is an iterator that has let its list or tuple go.
 * @param {Thing | undefined} thing
 */
function isExhausted(thing) {
  return thing?.kind === "iterator" && thing.rows[0]?.[0] === "index" && thing.rows[1][1] === "None";
}

/** The steps at which an iterator lets go. @type {Set<number>} */
const exhaustions = new Set();
{
  /** @type {Map<number, Change>} */
  const inForce = new Map();
  steps.forEach((step, index) => {
    if (index % KEYFRAME_DISTANCE === 0) keyframes.push(new Map(inForce));
    for (const change of step[6]) {
      if (change[1] === undefined) continue;
      const [head, earlier] = [pieces[change[1]], inForce.get(change[0])];
      heads.set(change[0], head);
      if (head.kind === "iterator" && earlier && earlier[2] !== change[2] && isExhausted(thingOf(change))) {
        exhaustions.add(index);
      }
    }
    applyStep(inForce, step);
  });
}

/** @param {number} index */
function isEventful(index) {
  return index === steps.length - 1 || exhaustions.has(index) || steps[index][5].some(([kind]) => kind !== "free");
}

/**
 * Whether a step finishes a line, or a turn of a loop on one line.
 * @param {number} index
 */
function endsLine(index) {
  const [done, following] = [steps[index][0], steps[index + 1][0]];
  if (!done || !following) return true;
  const name = instructionAt(done[1], done[2])?.[3];
  // These only tidy up after a stop that has just been made.
  if (name === "JUMP_BACKWARD" || (name === "POP_TOP" && steps[index - 1][5].at(-1)?.[0] === "resume")) return false;
  // The last line has a stop of its own, before the two instructions that end the script.
  if (index === steps.length - 3 && steps.at(-1)?.[5].at(-1)?.[0] === "return") return true;
  const isLoop = instructionAt(following[1], following[2])?.[3] === "JUMP_BACKWARD";
  return lineAt(done) !== null && (done[0] !== following[0] || lineAt(done) !== lineAt(following) || isLoop);
}

/**
 * The steps to stop at.
 * @param {boolean} byLine
 * @param {boolean} classic
 */
function stopsFor(byLine, classic) {
  return [...steps.keys()].filter((index) => {
    const done = steps[index][0];
    if (isEventful(index)) return true;
    return byLine ? endsLine(index) : !done || instructionAt(done[1], done[2], classic) !== undefined;
  });
}

/**
 * A value in a few words.
 * @param {Value} value
 * @param {State} state
 * @returns {string}
 */
function describe(value, state, nested = false) {
  if (typeof value !== "number") return value ?? "NULL";
  const thing = state.get(value);
  const brackets = { list: "[]", tuple: "()" }[thing?.title ?? ""];
  if (!thing || !brackets || nested) return heads.get(value)?.title ?? "object";
  const items = thing.rows.slice(0, 4).map(([, item]) => describe(item, state, true));
  const rest = thing.rows.length > 4 ? ", …" : brackets === "()" && items.length === 1 ? "," : "";
  return brackets[0] + items.join(", ") + rest + brackets[1];
}

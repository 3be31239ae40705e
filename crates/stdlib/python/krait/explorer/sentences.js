// Says in one sentence what happened between two stops.
//
// Each rule gives a clause, without a capital or a full stop, or nothing. Text between two marks is set as code.

/** A character that the recorder never writes. */
const CODE_MARK = "\u0001";

/** What has no box, and yet is no plain value. */
const NAMED_VALUE = /^(module|class|function|built-in|code) (.+)/;

/**
 * @typedef {object} Span
 * @property {State} before
 * @property {State} after
 * @property {Note[]} notes
 * @property {Step} step The last of its steps.
 * @property {string} printed
 */

/** @param {string | number} text */
function asCode(text) {
  return CODE_MARK + text + CODE_MARK;
}

/** @param {string[]} parts */
function listed(parts) {
  const shown = parts.length > 3 ? [...parts.slice(0, 2), `${parts.length - 2} more`] : parts;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** @param {number} id */
function nounOf(id) {
  const { kind = "", title = "object" } = heads.get(id) ?? {};
  const [word, ...name] = title.split(" ");
  if (kind === "iterator") return title.replaceAll("_", " ");
  if (kind === "frame") return `frame of ${asCode(name.join(" "))}`;
  if (name.length) return `${word} ${asCode(name.join(" "))}`;
  return kind === "object" ? `${asCode(word)} object` : word;
}

/**
 * @param {Value} value
 * @param {Span} span
 */
function phraseOf(value, { before, after }) {
  const [, sort, name] = NAMED_VALUE.exec(String(value)) ?? [];
  if (name) return `the ${sort} ${asCode(name)}`;
  if (typeof value !== "number") return asCode(value ?? "NULL");
  const [text, isNew] = [describe(value, after), after.has(value) && !before.has(value)];
  return /^[[(]/.test(text) ? `the ${nounOf(value)} ${asCode(text)}` : `${isNew ? "a new" : "the"} ${nounOf(value)}`;
}

/**
 * What a call, a return or the like did.
 * @param {Note} note
 * @param {Span} span
 */
function tellNote([kind, frame, code = 0, value = ""], { before, after }) {
  const name = code === 0 ? "the script" : asCode(codes[code].name);
  const given = /^an? /.test(value) ? value : asCode(value);
  const owner = (after.get(frame) ?? before.get(frame))?.owner;
  const sort = typeof owner === "number" ? heads.get(owner)?.title.split(" ")[0].replace("_", " ") : undefined;
  const stays = after.get(frame)?.state === "finished";
  switch (kind) {
    case "start":
      if (code === 0) return "the script starts, in a frame of its own";
      if (!codes[code].isFunction) return `the body of the class ${name} starts, in a frame of its own`;
      if (sort) return `the ${sort} ${name} starts, and its frame joins the call stack`;
      return `${name} is called, and gets a new frame whose ${asCode("f_back")} is its caller's`;
    case "resume":
      return `${name} resumes where it paused, in the same frame, with its variables as it left them`;
    case "throw":
      return `${asCode(value)} is thrown into ${name}, where it had paused`;
    case "yield":
      if (sort === "coroutine") return `${name} pauses at an ${asCode("await")}, and its frame is kept`;
      return `${name} yields ${given}: unlike a return, this only suspends its frame, which the generator keeps`;
    case "return":
      if (code === 0) return "the script has reached its end";
      if (!codes[code].isFunction) return `the body of ${name} ends, and its names become the attributes of a new class`;
      if (sort) return `${name} returns${value === "None" ? "" : ` ${given}`}, so the ${sort} is finished and gives up its frame`;
      if (stays) return `${name} returns ${given}, but its frame stays, variables and all, because something still refers to it`;
      return `${name} returns ${given}, and its frame leaves the call stack for good`;
    case "raise":
      return `${asCode(value)} is raised in ${name}`;
    case "catch":
      return `the ${asCode(value)} reaches a handler in ${name}, which may deal with it or pass it on`;
    default:
      return code === 0 ? `nothing handles the ${asCode(value)}, so the script ends` : `the ${asCode(value)} ends the call of ${name}`;
  }
}

/** @param {Span} span */
function tellControl(span) {
  const notes = span.notes.filter(([kind]) => kind !== "free");
  const [first, last] = [notes[0], notes.at(-1)];
  if (!first || !last) return undefined;
  if (notes.length === 1 || first[0] === "throw") return tellNote(first, span);
  const name = (/** @type {Note} */ note) => asCode(codes[note[2] ?? 0].name);
  if (last[0] === "raise" && first[0] === "unwind") {
    return `the ${asCode(first[3] ?? "")} ends the call of ${name(first)}, and goes on to its caller`;
  }
  if (first[0] !== "yield" && first[0] !== "return") return tellNote(last, span);
  const start = `${name(first)} ${first[0]}s ${asCode(first[3] ?? "")}`;
  if (last[0] === "resume" && last[1] === first[1]) return `${start} to built-in or library code, which resumes it`;
  if (last[0] === "raise") return `${start}, which its caller sees as ${asCode(last[3] ?? "")}`;
  return `${start}, and then ${tellNote(last, span)}`;
}

/** @param {Span} span */
function tellExhaustion({ before, after }) {
  const spent = [...after.values()].find((thing) => isExhausted(thing) && before.has(thing.id) && !isExhausted(before.get(thing.id)));
  return spent && `the ${nounOf(spent.id)} has no items left, so it drops its ${spent.rows[1][0]}`;
}

/** @param {Span} span */
function tellNewGenerator({ before, after }) {
  const frame = [...after.values()].find((thing) => thing.state === "created" && !before.has(thing.id));
  const sort = typeof frame?.owner === "number" && heads.get(frame.owner)?.title.split(" ")[0].replace("_", " ");
  const name = asCode(codes[frame?.code ?? 0].name);
  return sort ? `calling ${name} runs none of its code: it makes a new ${sort}, whose frame waits at the start` : undefined;
}

/**
 * The variables and the objects that a line changed, and what it printed.
 * @param {Span} span
 */
function tellChanges(span) {
  const parts = [];
  for (const thing of [...span.after.values()].sort((first, second) => first.id - second.id)) {
    const earlier = span.before.get(thing.id);
    if (!earlier) continue;
    const [old, now] = [new Map(earlier.rows), new Map(thing.rows)];
    const changed = thing.rows.filter(([label, value]) => old.get(label) !== value);
    if (thing.kind === "frame" && thing.state === "running") {
      for (const [label, value] of changed.filter((row) => thing.rows.indexOf(row) > 1)) {
        const verb = typeof value === "number" || NAMED_VALUE.test(value ?? "") ? "now refers to" : "becomes";
        parts.push(`${asCode(label)} ${verb} ${phraseOf(value, span)}`);
      }
      if (!thing.more) parts.push(...earlier.rows.filter(([label]) => !now.has(label)).map(([label]) => `the name ${asCode(label)} is removed`));
    } else if (thing.kind === "iterator" && changed[0]?.[0] === "index") {
      parts.push(`the iterator's index moves to ${changed[0][1]}`);
    } else if (["object", "cell"].includes(thing.kind) && changed.length === 1) {
      const [label, value] = changed[0];
      parts.push(`the ${nounOf(thing.id)}${label === "contents" ? "" : `'s ${asCode(label)}`} now holds ${phraseOf(value, span)}`);
    } else if (["sequence", "mapping", "object", "cell"].includes(thing.kind)) {
      if (JSON.stringify([earlier.rows, earlier.more]) !== JSON.stringify([thing.rows, thing.more])) parts.push(`the ${nounOf(thing.id)} changes`);
    }
  }
  const printed = span.printed.trim().replaceAll(CODE_MARK, "").replace(/\s+/g, " ");
  if (printed) parts.push(`${asCode(printed.length > 50 ? `${printed.slice(0, 50)}…` : printed)} is printed`);
  return listed(parts) || undefined;
}

/** What instructions do, by the start of their names. `@` is the argument, and `$` the top of the stack. */
const INSTRUCTIONS = Object.entries({
  "LOAD_CONST LOAD_SMALL_INT": "pushes the constant $",
  "LOAD_FAST_AND_CLEAR": "sets the old value of @ aside on the stack",
  "LOAD_CLOSURE": "pushes the cell that holds @",
  "LOAD_FAST LOAD_NAME LOAD_GLOBAL LOAD_DEREF": "looks up @ and pushes what it finds",
  "LOAD_ATTR LOAD_METHOD LOAD_SUPER_ATTR LOAD_SPECIAL": "replaces the object on top with its attribute @",
  "STORE_FAST_LOAD_FAST": "stores the top value in one variable, and pushes another",
  "STORE_ATTR": "pops an object and a value, and sets the attribute @",
  "STORE_SUBSCR STORE_SLICE": "pops a key, a container and a value, and stores the item",
  "STORE_": "pops a value and binds @ to it",
  "DELETE_SUBSCR": "pops a key and a container, and deletes the item",
  "DELETE_": "removes the name @",
  "BINARY_ INPLACE_ COMPARE_OP IS_OP CONTAINS_OP": "pops its operands and pushes the result, $",
  "UNARY_ TO_BOOL FORMAT_ CONVERT_VALUE": "replaces the top value with $",
  "BUILD_": "builds $ and pushes it",
  "LIST_ SET_ADD SET_UPDATE MAP_ADD DICT_": "pops what is on top, and adds it to the container below",
  "MAKE_FUNCTION": "wraps a code object in $",
  "SET_FUNCTION_ATTRIBUTE": "gives the new function its @",
  "CALL_INTRINSIC": "calls one of the interpreter's own helpers",
  "CALL": "makes the call, and pushes the result, $",
  "PUSH_NULL": "pushes a placeholder, which says that the coming call has no self",
  "GET_ITER GET_YIELD_FROM_ITER": "replaces the top value with its iterator",
  "FOR_ITER": "asks the iterator for its next item, and pushes $",
  "POP_JUMP_ JUMP_IF_": "tests the top value, to choose where to go on",
  "JUMP_": "jumps to another instruction",
  "POP_ITER": "discards the loop's iterator",
  "POP_TOP": "discards the top value",
  "POP_EXCEPT": "ends the handling of the exception",
  "PUSH_EXC_INFO": "begins the handling of the exception",
  "CHECK_EXC_MATCH": "tests whether the exception is of that class, and pushes $",
  "UNPACK_": "replaces the top value with its items",
  "COPY DUP_TOP": "pushes another reference to what is already on the stack",
  "SWAP ROT_": "reorders the values on top of the stack",
  "IMPORT_": "imports @ and pushes it",
  "END_SEND": "discards the finished iterator, and keeps its result",
  "NOP NOT_TAKEN": "does nothing",
});

/**
 * @param {Span} span
 * @param {boolean} classic
 */
function tellInstruction(span, classic) {
  const [done, next] = span.step;
  const instruction = done && instructionAt(done[1], done[2], classic);
  if (!done || !instruction) return undefined;
  const [, , , name, , remark] = instruction;
  if (name === "FOR_ITER" && instructionAt(done[1], next)?.[3] === "POP_ITER") return `${asCode(name)} finds no more items, so the loop ends`;
  const effect = INSTRUCTIONS.find(([starts]) => starts.split(" ").some((start) => name.startsWith(start)))?.[1] ?? "runs";
  const top = phraseOf(span.after.get(done[0])?.stack.at(-1) ?? null, span);
  return `${asCode(name)} ${effect.replace(/[@$]/g, (sign) => (sign === "$" ? top : asCode(remark.replace(/ \+ NULL.*/, ""))))}`;
}

/** @param {Span} span */
function tellLine({ step }) {
  const [done, next] = step;
  const line = lineAt(done);
  if (done && instructionAt(done[1], done[2])?.[3] === "POP_ITER") return `the loop on line ${line} is over`;
  const following = done && lineAt([done[0], done[1], next]);
  if (line === null) return "the frame goes on";
  return following && following !== line ? `line ${line} runs, and line ${following} is next` : `line ${line} runs`;
}

/**
 * The objects that were freed, apart from frames whose end needs no telling.
 * @param {Note[]} notes
 */
function freedIn(notes) {
  const isTold = (/** @type {Head | undefined} */ head) => head && (head.kind !== "frame" || head.state === "finished");
  return notes.filter(([kind, id]) => kind === "free" && isTold(heads.get(id))).map(([, id]) => id);
}

/**
 * @param {Span} span
 * @param {boolean} byLine
 * @param {boolean} classic
 */
function sentenceFor(span, byLine, classic) {
  const main =
    tellControl(span) ??
    tellExhaustion(span) ??
    tellNewGenerator(span) ??
    (byLine ? tellChanges(span) : tellInstruction(span, classic)) ??
    tellLine(span);
  // By line, a value that came and went within the line was never in view.
  const freed = freedIn(span.notes).filter((id) => !byLine || span.before.has(id));
  const nouns = freed.map(nounOf);
  const counted = [...new Set(nouns)].map((noun) => {
    const others = nouns.filter((other) => other === noun).length - 1;
    return `the ${noun}${others ? ` (and ${others} more like it)` : ""}`;
  });
  const end = counted.length > 1 ? "are freed, as nothing in use refers to them" : "is freed, as nothing in use refers to it";
  const text = freed.length ? `${main}; ${listed(counted)} ${end}.` : `${main}.`;
  return text[0].toUpperCase() + text.slice(1);
}

// Steps through the explorer's pages in headless Chromium, from local files.
//
// KRAIT names the binary, CHROMIUM the browser if it is not on PATH, and SCREENSHOTS a folder for a picture of each stop.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const krait = resolve(root, process.env.KRAIT ?? "target/debug/krait");
const folder = mkdtempSync(join(tmpdir(), "krait-explorer-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const faults = [];

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
  assert.deepEqual(faults, []);
});

function script(name, source) {
  writeFileSync(join(folder, name), source);
  return join(folder, name);
}

async function explore(path, ...options) {
  const file = join(folder, `${basename(path)}.html`);
  const { stderr } = spawnSync(krait, ["-B", ...options, "--explore-output", file, path], { encoding: "utf8" });
  assert.match(stderr, /krait: wrote/);
  const page = await browser.newPage({ viewport: { width: 1360, height: 622 }, offline: true });
  page.on("pageerror", (error) => faults.push(`${path}: ${error.stack}`));
  page.on("request", (request) => request.url().startsWith("file:") || faults.push(`${path} asked for ${request.url()}`));
  await page.goto(pathToFileURL(file).href);
  return page;
}

/** What a reader sees at the current stop. */
function look(page) {
  return page.evaluate(() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const text = (selector, within = document) => within.querySelector(selector)?.textContent;
    const rowsOf = (node) => Object.fromEntries(all("[data-label]", node).map((row) => [row.dataset.label, text(".value", row)]));
    const boxOf = (node) => [node.dataset.title, { tag: text(".tag", node), count: text(".references", node), ...rowsOf(node) }];
    return {
      sentence: text("#sentence"),
      line: text("#source .done .number"),
      instruction: `${text("#bytecode .done .number")} ${text("#bytecode .done .name")?.trim()}`,
      stack: all("#stack li").map((item) => item.textContent),
      output: text("#output"),
      boxes: Object.fromEntries(all(".node").map(boxOf)),
      arrows: all(".arrow").map(({ dataset }) => `${dataset.from}.${dataset.label} -> ${dataset.to}`),
      isLast: document.getElementById("forward").disabled,
    };
  });
}

/** Every stop from the first to the last, and a way to find one by its sentence. */
async function tour(page, name) {
  const stops = [];
  for (await page.keyboard.press("Home"); !stops.at(-1)?.isLast; await page.keyboard.press("ArrowRight")) {
    stops.push(await look(page));
    assert.match(stops.at(-1).sentence, /^\S.*\.$/);
    assert.doesNotMatch(stops.at(-1).sentence, /undefined|NaN/);
    if (process.env.SCREENSHOTS && name) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${stops.length}.png`) });
  }
  const saying = (words) => stops.find(({ sentence }) => words.test(sentence)) ?? assert.fail(`${words} in\n${stops.map((stop) => stop.sentence).join("\n")}`);
  return { stops, saying };
}

test("a list iterator has an index and a list, which it drops", async () => {
  const { saying } = await tour(await explore(join(root, "examples/list_iterator.py")), "iterator");
  const moved = saying(/index moves to 1/);
  assert.deepEqual([moved.boxes.list_iterator.index, moved.boxes.list.count, moved.output], ["1", "2", "red\n"]);
  assert.ok(moved.arrows.includes("list_iterator.list -> list"));
  assert.equal(saying(/name colours is removed/).boxes.list.count, "1");
  const spent = saying(/drops its list; the list is freed/);
  assert.deepEqual([spent.boxes.list_iterator.list, spent.boxes.list.tag], ["None", "freed"]);
});

test("a frame that is still referred to stays after its call", async () => {
  const { saying } = await tour(await explore(join(root, "examples/lasting_frame.py")), "frame");
  const called = saying(/visit is called/);
  assert.ok(called.arrows.includes("frame visit.f_back -> frame <module>") && called.arrows.includes("frame visit.f_code -> code visit"));
  const kept = saying(/its frame stays/).boxes["frame visit"];
  assert.deepEqual([kept.tag, kept.town, kept.count], ["returned", "'Lyon'", "1"]);
  saying(/frame of visit.* freed/);
});

test("a generator's frame stays in view between its yields, in both notations", async () => {
  const page = await explore(join(root, "examples/generator_steps.py"));
  const { saying } = await tour(page, "generator");
  const paused = saying(/yields 'green': unlike a return/);
  assert.deepEqual([paused.boxes["frame light"].tag, paused.boxes["frame light"].waited, paused.line], ["suspended", "30", "9"]);
  assert.deepEqual(paused.stack, ["'green'", "NULL", "built-in print"]);
  assert.ok(paused.arrows.includes("generator light.gi_frame -> frame light") && paused.arrows.includes("generator light.gi_code -> code light"));
  assert.equal(saying(/generator is finished/).boxes["generator light"].gi_frame, "None");

  await page.keyboard.press("c");
  const classic = await tour(page, "classic");
  const rests = [/runs none of its code/, /yields 'red'/, /yields 'green'/].map((words) => classic.saying(words));
  assert.deepEqual(rests.map(({ boxes }) => boxes["frame light"].f_lasti), ["-1", "2", "12"]);
  assert.equal(rests[2].instruction, "12 YIELD_VALUE");
});

test("keys and the timeline move by line or by instruction, forward and back", async () => {
  const page = await explore(script("sum.py", "a = 2\nb = a * 3 + 1\n"), "-X", "classic");
  assert.ok(await page.isChecked("#classic"));
  const byLine = (await tour(page)).stops;
  await page.keyboard.press("i");
  const { stops, saying } = await tour(page, "instruction");
  assert.ok(stops.length > byLine.length + 3);
  assert.deepEqual(saying(/LOAD_CONST pushes the constant 3/).stack, ["3", "2"]);
  assert.deepEqual(saying(/BINARY_MULTIPLY/).stack, ["6"]);
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await look(page), stops.at(-2));
  await page.locator("#timeline").fill("3");
  assert.deepEqual(await look(page), stops[3]);
});

test("markup and Chinese show as text, and an exception ends the story", async () => {
  const hostile = "</script><script>document.title='x'</script><!-- /* data */ 你好";
  const source = `问候 = "${hostile}"\nprint(问候)\n表 = {"<b>": ["\\ud800"] * 500}\nraise ValueError(问候)`;
  const page = await explore(script("文本.py", source));
  const last = (await tour(page, "text")).stops.at(-1);
  assert.match(last.sentence, /Nothing handles the ValueError/);
  assert.equal(last.output, `${hostile}\nValueError: ${hostile}`);
  assert.match(last.boxes["frame <module>"]["问候"], /^"<\/script>/);
  assert.equal(last.boxes.list["…"], "490 more");
  assert.ok((await page.textContent("#source")).includes(hostile));
  assert.match(await page.title(), /^文本\.py/);
  assert.match(await (await explore(script("broken.py", "x = ("))).textContent("#sentence"), /did not start: SyntaxError/);
});

test("every stop of a varied script has a sentence and a picture", async () => {
  const page = await explore(join(root, "tests/browser/varied.py"));
  const { saying } = await tour(page);
  saying(/to built-in or library code, which resumes it/);
  saying(/Node object.* freed/);
  await page.keyboard.press("i");
  await tour(page);
});

test("a long run is cut off, says so, and can be entered anywhere", async () => {
  const page = await explore(script("long.py", "seen = []\nfor n in range(10**6):\n    seen.append([n])\n"));
  assert.match(await page.textContent("#notice"), /stopped after 50,000 instructions/);
  await page.keyboard.press("End");
  const { boxes } = await look(page);
  assert.ok(Number(boxes["frame <module>"].n) > 5000);
});

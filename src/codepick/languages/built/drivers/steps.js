// Takes a JavaScript program through its steps. `steps.py` describes the protocol.
const assert = require("assert");
const fs = require("fs");
const vm = require("vm");

const [marker, ...lines] = fs.readFileSync(0, "utf8").trimEnd().split("\n");
const { stringify } = JSON;
const send = (reply) => fs.writeSync(1, `\n${marker}${reply}\n`);

function read(words) {
  const word = words.next().value, rest = word.slice(1);
  const items = () => Array.from({ length: Number(rest) }, () => read(words));
  switch (word[0]) {
    case "i": return Number.isSafeInteger(Number(rest)) ? Number(rest) : BigInt(rest);
    case "d": return Number(rest);
    case "s": return Buffer.from(rest, "hex").toString();
    case "l": return items();
    case "m": return Object.fromEntries(items().flatMap((key, at, all) => (at % 2 ? [] : [[key, all[at + 1]]])));
    default: return { n: null, t: true, f: false }[word];
  }
}

function put(value) {
  if (value === undefined || value === null) return "null";
  if (typeof value === "string") return stringify(value);
  if (typeof value === "bigint") return `{"int":"${value.toString(16)}"}`;
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (typeof value !== "object" || value instanceof Date) return `{"handle":[0,"${typeof value}"]}`;
  if (value instanceof Set) return `{"set":${put([...value])}}`;
  if (value instanceof Map) return `{"dict":${put([[...value.keys()], [...value.values()]])}}`;
  if (value[Symbol.iterator]) return `[${Array.from(value, put).join(",")}]`;
  return put(new Map(Object.entries(value)));
}

// What tests expect of node:test, Mocha and Jest. A test's cases run in turn, once it has declared them.
let cases = [], failure = null, skipped = 0, ran = 0;
const test = (...given) => void cases.push(given.at(-1));
const describe = (...given) => given.at(-1)();
test.skip = test.todo = describe.skip = () => void skipped++;
const testing = Object.assign(test, { test, it: test, describe, suite: describe, expect, default: test });

function expect(actual, holds = true) {
  const attempt = (check) => (...wanted) => {
    let fault = null;
    try { check(...wanted); } catch (error) { fault = error; }
    if (holds === Boolean(fault)) throw fault ?? new assert.AssertionError({ message: "it was expected not to hold" });
  };
  const checks = {
    toBe: (wanted) => assert.strictEqual(actual, wanted),
    toEqual: (wanted) => assert.deepStrictEqual(actual, wanted),
    toStrictEqual: (wanted) => assert.deepStrictEqual(actual, wanted),
    toBeCloseTo: (wanted, digits = 2) => assert(Math.abs(actual - wanted) < 10 ** -digits / 2),
    toBeNull: () => assert.strictEqual(actual, null),
    toBeUndefined: () => assert.strictEqual(actual, undefined),
    toBeTruthy: () => assert(actual),
    toBeFalsy: () => assert(!actual),
    toBeGreaterThan: (least) => assert(actual > least),
    toBeLessThan: (most) => assert(actual < most),
    toContain: (item) => assert(actual.includes(item)),
    toHaveLength: (length) => assert.strictEqual(actual.length, length),
    toThrow: (wanted) => assert.throws(actual, typeof wanted === "string" ? (error) => error.message.includes(wanted) : wanted),
  };
  const made = Object.fromEntries(Object.entries(checks).map(([name, check]) => [name, attempt(check)]));
  return holds ? { ...made, not: expect(actual, false) } : made;
}

Object.assign(globalThis, { assert, test, it: test, describe, expect });
// Node's own only prints, and so lets a wrong program exit with status 0.
const consoleAssert = (holds, ...message) => {
  if (!holds) failure ??= new assert.AssertionError({ message: message.join(" ") || "console.assert fails" });
};
Object.defineProperty(console, "assert", { get: () => consoleAssert, set() {} });
for (const module of [assert, assert.strict]) Object.freeze(module);
process.on("uncaughtException", (error) => (failure ??= error));

function load() {
  let loaded;
  const module = { exports: {} };
  const own = (name) => {
    if (name.startsWith(".")) return Object.assign(loaded.entry ?? {}, module.exports, { [process.argv[2]]: loaded.entry, default: loaded.entry });
    return ["node:test", "vitest", "@jest/globals"].includes(name) ? testing : require(name);
  };
  const code = fs.readFileSync("main.js", "utf8").replace(/^#!/, "//");
  const parameters = ["require", "module", "exports", "codepick"];
  vm.compileFunction(code, parameters, { filename: "main.js" })(own, module, module.exports, (found) => (loaded = found));
  return loaded;
}

async function takeStep(line) {
  const words = line.split(" ").values(), isCall = words.next().value === "c", given = read(words);
  const { entry, tests } = load();
  if (isCall) {
    if (!entry) throw new ReferenceError(`${process.argv[2]} is not defined`);
    const before = put(given), value = await entry(...given);
    return `["ok",${put(value)}${put(given) === before ? "" : `,[[${put(given)},null]]`}]`;
  }
  [cases, skipped, ran] = [[], 0, 0];
  await tests[given]();
  for (const each of cases) await each({ test: (...inner) => inner.at(-1)() }), ran++;
  if (skipped && !ran) assert.fail("every test is skipped");
  return '["ok",null]';
}

function described(error) {
  const line = /main\.js:(\d+)/.exec(error?.stack)?.[1];
  return stringify(["error", String(error?.name ?? "Error"), String(error?.message ?? error), Number(line ?? 0), ""]);
}

// A step is over when nothing that it began is left to run.
let reply = "";
process.on("beforeExit", () => {
  send(failure ? described(failure) : (reply ?? described(new Error("it waits for ever"))));
  if (!lines.length) process.exit(0);
  failure = reply = null;
  setImmediate(() => takeStep(lines.shift()).then((made) => (reply = made), (error) => (failure ??= error ?? "undefined")));
});

// A warm TypeScript compiler. `warm.py` describes the protocol.
const ts = require(process.argv[2]);

const options = { target: ts.ScriptTarget.ES2020, module: ts.ModuleKind.CommonJS, lib: ["lib.esnext.d.ts"], types: [], strict: false };
// Node's own types are seldom installed, so what it provides is taken on trust.
const GLOBALS = ["require", "process", "console", "module", "exports", "Buffer", "__dirname", "setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate", "structuredClone", "performance", "TextEncoder", "TextDecoder", "URL", "describe", "it", "test", "expect", "assert", "codepick"];
const ON_TRUST = `${GLOBALS.map((name) => `declare var ${name}: any;`).join("")} declare module "*";`;
const NO_SUCH_NAMESPACE = [2503, 2694, 2709];
const host = ts.createCompilerHost(options);
const read = host.getSourceFile;
const parsed = new Map([["globals.d.ts", ts.createSourceFile("globals.d.ts", ON_TRUST, options.target)]]);
host.getSourceFile = (name, ...rest) => parsed.get(name) ?? parsed.set(name, read(name, ...rest)).get(name);

const base64 = (text) => Buffer.from(text).toString("base64");

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  // As a module, its names cannot collide with the globals.
  const source = ts.createSourceFile("main.ts", `${Buffer.from(line, "base64")}\nexport {};`, options.target);
  parsed.set("main.ts", source);
  const program = ts.createProgram(["globals.d.ts", "main.ts"], options, host);
  const faults = [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].filter(
    (fault) => !NO_SUCH_NAMESPACE.includes(fault.code),
  );
  if (faults.length) console.log(`:${base64(ts.formatDiagnostics(faults, host))}`);
  else program.emit(source, (_, code) => console.log(`${base64("main.js")}:${base64(code)}`));
});

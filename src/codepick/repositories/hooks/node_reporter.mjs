// A reporter for `node --test` that writes down what it finds.
import { appendFileSync } from "node:fs";
import { relative } from "node:path";

const record = (status, test = "", message = "") =>
  appendFileSync(process.env.CODEPICK_RESULTS, `${JSON.stringify([status, test, message.slice(0, 500)])}\n`);

export default async function* (events) {
  const names = [];
  record("started");
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = relative(".", data.file ?? ".");
    const message = String(data.details?.error?.message ?? "");
    // A file counts as a test of its own where it has none, or ends before they report.
    if (data.nesting === 0 && relative(".", data.name) === file) {
      record(type === "test:fail" ? "error" : "pass", file, message);
    } else if (data.details?.type !== "suite") {
      const status = data.skip || data.todo ? "skip" : type.slice("test:".length);
      record(status, [file, ...names.slice(0, data.nesting), data.name].join("::"), message);
    }
  }
  record("finished");
}

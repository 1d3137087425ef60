"use strict";
// Users' text only ever enters the page as text nodes.
const { methods, problems } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100;
const MARKS = { p: "pass", w: "wrong", e: "error", t: "time-out", m: "memory", c: "crash" };
const FILTERS = {
  all: () => true,
  missed: (problem) => problem.correct > 0 && !problem.picked[0],
  split: (problem) => new Set(problem.picked).size > 1,
  hopeless: (problem) => problem.correct === 0,
};
const [search, only, count, list, more] = ["search", "only", "count", "problems", "more"].map((id) =>
  document.getElementById(id),
);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const outcome = (right, text) => make("span", right ? "right" : "failed", `${right ? "\u2713" : "\u2717"} ${text}`);
const titled = (title, text) => make("div", "", make("h3", "", title), make("pre", "", text));

function cells(problem, marks) {
  return [...marks].map((mark, column) => {
    const cell = make("i", mark);
    cell.title = `${problem.cases[column]}\n${MARKS[mark]}`;
    return cell;
  });
}

function describe(problem, program) {
  const picked = program.picked_by.length ? `, picked by ${program.picked_by.join(", ")}` : "";
  const pane = titled(`Candidate ${program.candidates.map((n) => `#${n}`).join(" ")}${picked}`, program.code);
  const verdict = [program.status, program.status !== "pass" && program.why].filter(Boolean).join(": ");
  pane.append(make("p", "note", outcome(program.status === "pass", verdict)));
  return pane;
}

function matrix(problem, choose) {
  const rows = problem.programs.map((program) => {
    const copies = program.candidates.length > 1 ? ` \u00d7${program.candidates.length}` : "";
    const name = make("span", "name", outcome(program.status === "pass", `#${program.candidates[0]}${copies}`));
    const value = problem.cases.length === 1 ? `\u2002${program.value ?? ""}` : "";
    const row = make("button", "", name, ...cells(problem, program.marks), value);
    row.onclick = () => {
      rows.forEach((other) => other.setAttribute("aria-pressed", other === row));
      choose(program);
    };
    return row;
  });
  rows[0].click();
  const reference = make("div", "", make("span", "name", "reference"), ...cells(problem, problem.reference));
  const words = problem.graded ? { p: "pass", w: "wrong" } : { p: "a value" };
  const key = Object.entries({ ...words, e: "error", t: "over a limit" }).map(([mark, word]) =>
    make("span", "", make("i", mark), word),
  );
  const rest = problem.more_cases ? ` (${problem.more_cases} more are not shown)` : "";
  return make(
    "div",
    "",
    make("h3", "", problem.cases.length ? `Programs by ${problem.graded ? "test" : "input"}${rest}` : "Programs"),
    make("div", "matrix", ...(problem.reference ? [reference] : []), ...rows),
    make("p", "note key", ...(problem.cases.length ? key : []), "Choose a row to see its code."),
  );
}

function sideBySide(problem) {
  const leaders = problem.programs.slice(0, 3);
  const telling = [...problem.cases.keys()].filter((at) => new Set(leaders.map((p) => p.marks[at])).size > 1);
  const panes = leaders.map((program) => {
    const pane = describe(problem, program);
    pane.append(...telling.map((at) => make("p", "note", outcome(program.marks[at] === "p", problem.cases[at]))));
    return pane;
  });
  return [make("div", "panes diffs", ...panes)];
}

function opened(problem) {
  const chosen = make("div", "chosen");
  const programs = matrix(problem, (program) => chosen.replaceChildren(describe(problem, program)));
  const given = [titled("Prompt", problem.prompt), ...(problem.solution ? [titled("Reference", problem.solution)] : [])];
  const leaders = problem.diffs ? sideBySide(problem) : [];
  return [make("div", "panes", ...given), ...leaders, make("div", "panes", programs, chosen)];
}

function entry(problem) {
  const sure = problem.confidence === null ? "" : `, confidence ${Math.round(100 * problem.confidence)}%`;
  const summary = make(
    "summary",
    "",
    make("b", "", problem.id),
    ...methods.map((method, index) => outcome(problem.picked[index], method)),
    make("span", "note", `${problem.correct} of ${problem.samples} right${sure}`),
  );
  const details = make("details", "", summary);
  details.addEventListener("toggle", () => details.append(...opened(problem)), { once: true });
  return details;
}

function matches(problem, words) {
  problem.text ??= [problem.id, problem.prompt, ...problem.programs.map((p) => p.code)].join("\n").toLowerCase();
  return problem.text.includes(words);
}

let found = [];

function showMore() {
  list.append(...found.slice(list.childElementCount, list.childElementCount + PAGE).map(entry));
  more.hidden = list.childElementCount === found.length;
}

function refresh() {
  const words = search.value.trim().toLowerCase();
  found = problems.filter((problem) => FILTERS[only.value](problem) && (!words || matches(problem, words)));
  count.textContent = `${found.length} of ${problems.length}`;
  list.replaceChildren();
  showMore();
}

search.oninput = only.onchange = refresh;
more.onclick = showMore;
refresh();

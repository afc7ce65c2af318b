// Draws api/status, once a second. Text from it only ever becomes text nodes, never markup.

const byId = (id) => document.getElementById(id);

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// What has not changed stays, so that it can be selected and copied.
function fill(id, children, otherwise) {
  if (!children.length && otherwise) children = [html("p", "faint", otherwise)];
  const old = byId(id).children;
  if (children.length !== old.length || children.some((child, i) => !child.isEqualNode(old[i]))) {
    byId(id).replaceChildren(...children);
  }
}

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const short = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const percent = formatter({ style: "percent", maximumSignificantDigits: 2 });
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");

function duration(seconds) {
  if (seconds < 1) return `${whole(seconds * 1000)} ms`;
  if (seconds < 10) return `${+seconds.toFixed(1)} s`;
  if (seconds < 120) return `${whole(seconds)} s`;
  return seconds < 7200 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`;
}

function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${short(count / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const quote = (text) =>
  text === null ? html("p", "faint", "Shown only on loopback, since it may quote a row.") : html("pre", "", text);

function drawHeader(status) {
  const tones = { live: "good", stuck: "error" };
  document.title = `${status.pipeline} · ${status.condition} · widen`;
  byId("pipeline").textContent = status.pipeline;
  const share = status.partitions ? `partitions ${status.partitions.join(", ") || "none"} · ` : "";
  byId("about").textContent = `${share}up ${duration(status.time - status.started)} · version ${status.version}`;
  drawCondition(status.condition, tones[status.condition] ?? "warning");
}

function drawCondition(text, tone) {
  if (byId("condition").textContent !== text) Object.assign(byId("condition"), { textContent: text, className: tone });
}

function drawAlerts({ faults, outages, withheld_rows, withheld_examples }) {
  const alert = (tone, title, quotes = []) => html("div", tone, html("strong", "", title), ...quotes.map(quote));
  const alerts = outages.map(({ name, cause }) => alert("warning", `Waiting for ${name}`, [cause]));
  if (faults.length) alerts.unshift(alert("error", `Delivery is stuck: ${faults.join("; ")}`));
  if (withheld_rows) {
    alerts.push(alert("error", `${counted(withheld_rows, "row")} withheld: an expression fails`, withheld_examples));
  }
  fill("alerts", alerts);
}

function drawFigures(status) {
  const recent = status.history.filter((sample) => sample.time > status.time - 5);
  const rate = (name) => short(+(recent.reduce((sum, sample) => sum + sample[name], 0) / recent.length || 0).toFixed(1));
  const figures = {
    "Read a second": rate("read"),
    "Written a second": rate("written"),
    Lag: duration(status.lag_seconds),
    "Rows repaired": short(status.repaired_rows),
    "Dead letters": short(status.sources.reduce((sum, source) => sum + source.bad_records, 0)),
    State: status.state_bytes === null ? "none" : bytes(status.state_bytes),
  };
  fill("figures", Object.entries(figures).map(([name, text]) => html("div", "", html("dt", "", name), html("dd", "", text))));
}

// Facts flow down a column, and dimensions come in from the right. Each target has a tree of its own.
function layOut(nodes) {
  const nodeOf = new Map(nodes.map((node) => [node.id, node]));
  const placed = new Set();
  const boxes = [];
  const freeRow = [];
  function place(node, column) {
    const isRepeat = placed.has(node) && node.inputs.length > 0;
    placed.add(node);
    const inputs = isRepeat ? [] : node.inputs.map((id, i) => place(nodeOf.get(id), column + Math.min(i, 1)));
    const row = Math.max(freeRow[column] ?? 0, ...inputs.map((input) => input.row));
    if (inputs.length > 1) freeRow[column + 1] = (inputs.at(-1).row = row) + 1;
    freeRow[column] = row + 1;
    boxes.push({ node, column, row, inputs, isRepeat });
    return boxes.at(-1);
  }
  for (const node of nodes) if (node.kind === "target") place(node, 0);
  return boxes;
}

function figuresOf(node, status) {
  if (node.join) {
    const { facts, unmatched, queued } = node.join;
    const share = `${percent(unmatched / facts)} of ${counted(facts, "fact")} have no match`;
    return [
      unmatched ? html("p", "warning", share) : html("p", "", facts ? `${counted(facts, "fact")}, all matched` : "no facts"),
      queued && html("p", "warning", `${whole(queued)} wait for repair`),
    ];
  }
  const source = node.kind === "source" && status.sources.find(({ name }) => name === node.subject);
  if (source) return [html("p", "", `${counted(source.changes_read, "change")}, lag ${duration(source.lag_seconds)}`)];
  const isIt = ({ name, is_rebuild }) => name === node.subject && is_rebuild === (node.action === "rebuild");
  const target = node.kind === "target" && status.targets.find(isIt);
  if (!target) return [];
  const rows = counted(target.rows_written, "row");
  if (target.waiting_seconds <= 1) return [html("p", "", `${rows} written`)];
  const backlog = `${bytes(target.unconfirmed_bytes)} of them unconfirmed for ${duration(target.waiting_seconds)}`;
  return [html("p", "", rows), html("p", "warning", backlog)];
}

function arrow(from, to) {
  const [a, b] = [from.element, to.element];
  if (from.column === to.column) {
    return `M${a.offsetLeft + a.offsetWidth / 2} ${a.offsetTop + a.offsetHeight} V${b.offsetTop - 1} m-4 -6 l4 6 l4 -6`;
  }
  const [x, end] = [a.offsetLeft, b.offsetLeft + b.offsetWidth + 1];
  const middleOf = (box) => box.offsetTop + box.offsetHeight / 2;
  return `M${x} ${middleOf(a)} H${(x + end) / 2} V${middleOf(from.row === to.row ? a : b)} H${end} m6 -4 l-6 4 l6 4`;
}

function drawGraph(status) {
  const boxes = layOut(status.nodes);
  if (!boxes.length) return fill("graph", [], "It is drawn once widen has planned the pipeline and opened its targets.");
  // Beside a tall graph, errors stay in sight.
  const home = document.querySelector(boxes.some((box) => box.row > 7) ? ".stack" : "main");
  if (byId("lists").parentNode !== home) home.append(byId("lists"));
  for (const box of boxes) {
    const { node, isRepeat } = box;
    const title = html("h3", "", html("span", "", node.action), " ", node.subject);
    const detail = html("p", "faint", isRepeat ? "shared, as above" : node.detail);
    box.element = html("div", `node ${node.kind}`, title, detail, ...(isRepeat ? [] : figuresOf(node, status)));
    box.element.style.gridArea = `${box.row + 1} / ${box.column + 1}`;
    if (node.join) box.element.title = node.join.repairs;
  }
  byId("graph").replaceChildren(...boxes.map((box) => box.element));
  const arrows = boxes.flatMap((box) => box.inputs.map((input) => svg("path", { d: arrow(input, box) })));
  byId("graph").prepend(svg("svg", { "aria-hidden": true }, ...arrows));
}

// The scale is logarithmic, so that a trickle still shows beside a first load. Below `unit` it is linear.
function drawChart(id, status, series, unit, label) {
  const { width, height } = byId(id).getBoundingClientRect();
  const [left, top, bottom] = [52, 7, height - 20];
  const span = Math.min(300, Math.max(60, status.time - status.started));
  const samples = status.history.filter((sample) => sample.time >= status.time - span);
  const level = (value) => (value < unit ? value / unit : 1 + Math.log10(value / unit));
  const levels = Math.ceil(Math.max(3, ...samples.flatMap((sample) => series.map((name) => level(sample[name])))));
  const x = (time) => width - ((status.time - time) / span) * (width - left);
  const y = (value) => bottom - (level(value) / levels) * (bottom - top);

  const ticks = [0, ...Array.from({ length: levels }, (_, power) => unit * 10 ** power)];
  const parts = ticks.flatMap((value) => [
    svg("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 7, y: y(value) + 4, "text-anchor": "end" }, value ? label(value) : "0"),
  ]);
  parts.push(svg("text", { x: left, y: height - 3 }, `${duration(span)} ago`));
  parts.push(svg("text", { x: width, y: height - 3, "text-anchor": "end" }, "now"));
  for (const name of samples.length ? series : []) {
    const points = samples.map((sample) => `${x(sample.time)},${y(sample[name])}`).join(" ");
    const area = `${x(samples[0].time)},${bottom} ${points} ${x(samples.at(-1).time)},${bottom}`;
    parts.push(svg("g", { class: name }, svg("polygon", { points: area }), svg("polyline", { points })));
  }
  byId(id).replaceChildren(...parts);
}

function drawTasks({ tasks }) {
  byId("work").hidden = !tasks.length;
  fill("tasks", tasks.map(({ name, done, total }) => {
    const bar = Object.assign(html("progress"), total ? { max: total, value: done } : {});
    return html("div", "item", name, total && `: ${Math.floor(100 * Math.min(1, done / total))}%`, bar);
  }));
}

function drawVerify({ last_verify: found }) {
  if (!found) return fill("verify", [], "None since the start.");
  const tables = found.tables.map((table) => {
    const faults = ["missing", "extra", "different"].filter((kind) => table[kind]);
    const listed = faults.map((kind) => `${whole(table[kind])} ${kind}`).join(", ");
    const verdict = !listed ? html("span", "good", "no differences")
      : found.is_repaired ? html("span", "warning", `${listed}, mended`) : html("span", "error", listed);
    const name = `${table.name}${table.is_state ? " (state)" : ""}`;
    return html("div", "item", `${name}: ${counted(table.rows, "row")}, `, verdict, ...table.examples.map(quote));
  });
  const time = html("div", "item faint", new Date(found.time * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" }));
  fill("verify", [time, ...tables, ...found.notes.map((note) => html("div", "item", quote(note)))]);
}

function drawProblems(status) {
  const errors = status.errors.map(({ time, level, message }) =>
    html("div", "item", html("p", level, `${clock(time)} ${level}`), quote(message)));
  fill("errors", errors.reverse(), "None.");
  const letters = status.dead_letters.map(({ table, position, column, cause, record }) => {
    const place = [table, position, column && `column ${column}`].filter(Boolean).join(", ");
    return html("div", "item", html("p", "warning", place), cause, quote(record));
  });
  fill("dead-letters", letters.reverse(), "None.");
}

async function refresh() {
  setTimeout(refresh, 1000);
  if (document.hidden) return;
  const status = await fetch("api/status", { signal: AbortSignal.timeout(3000) })
    .then((reply) => reply.json())
    .catch(() => null);
  document.body.classList.toggle("offline", !status);
  if (!status) return drawCondition("no answer", "error");
  for (const draw of [drawHeader, drawAlerts, drawFigures, drawGraph, drawTasks, drawVerify, drawProblems]) draw(status);
  drawChart("rates", status, ["read", "written"], 10, short);
  drawChart("lag", status, ["lag"], 0.1, duration);
}

refresh();

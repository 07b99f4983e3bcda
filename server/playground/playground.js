// @ts-check
// Whatever comes from the user or the server goes into the page as text, never as markup.

/**
 * @typedef {{mode: string, answer_confidence?: number, probabilities?: Record<string, number>, span?: [number, number],
 *   key_span?: [number, number], null_reason?: string, likely_absent?: boolean, abstained?: boolean, capped?: boolean,
 *   dropped?: number, fell_back_from?: string, finish_reason?: string, variant?: string}} Entry
 * @typedef {{value: unknown, meta: Record<string, Entry>}} Filled
 */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const control = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Keeps numbers as they were written, where the browser can, so that a long one is shown exactly.
 * @type {(text: string) => any} */
function parseExactly(text) {
  const { rawJSON } = /** @type {any} */ (JSON);
  return JSON.parse(text, (_, value, /** @type {any} */ { source } = {}) => (typeof value === "number" && source ? rawJSON(source) : value));
}

/** The schema and options go as typed, since parsing them would reorder keys and round numbers.
 * @type {() => string} */
function requestBody() {
  const members = [`"context": ${JSON.stringify(control("text").value)}`];
  if (!byId("models").hidden) members.unshift(`"model": ${JSON.stringify(control("models").value)}`);
  for (const name of ["schema", "options"]) {
    const source = control(name).value.trim();
    if (name === "options" && source === "") continue;
    try {
      JSON.parse(source);
    } catch (error) {
      throw new Error(`The ${name} box does not hold valid JSON: ${/** @type {Error} */ (error).message}`);
    }
    members.push(`"${name}": ${source.replace(/\s*\n\s*/g, " ")}`);
  }
  return `{${members.join(", ")}}`;
}

/** @type {(path: string, init?: RequestInit) => Promise<Response>} */
async function call(path, init = {}) {
  const key = control("key").value.trim();
  const response = await fetch(path, { ...init, headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) } });
  if (response.status === 401) byId("key-label").hidden = false;
  return response;
}

/** @type {(message: string) => void} */
function showError(message) {
  Object.assign(byId("error"), { textContent: message, hidden: message === "" });
}

/** @type {(index: number, ...children: string[]) => HTMLElement} */
function highlight(index, ...children) {
  const mark = element("mark", "", ...children);
  mark.style.setProperty("--hue", String((45 + index * 137.5) % 360));
  return mark;
}

/** Cuts the text at every span's edge. Where spans overlap, the shortest gives the colour.
 * @type {(text: string, entries: [string, Entry][], unit: string | undefined) => void} */
function showText(text, entries, unit) {
  const units = unit === "utf16" ? text : unit === "bytes" ? new TextEncoder().encode(text) : [...text];
  const slice = (/** @type {number} */ from, /** @type {number} */ to) => {
    const piece = units.slice(from, to);
    return piece instanceof Uint8Array ? new TextDecoder().decode(piece) : [...piece].join("");
  };
  const spans = entries
    .flatMap(([pointer, { span, key_span }], index) => [span, key_span].flatMap((at) => (at ? [{ pointer, index, from: at[0], to: at[1] }] : [])))
    .sort((a, b) => a.to - a.from - (b.to - b.from));
  const edges = [...new Set([0, units.length, ...spans.flatMap(({ from, to }) => [from, to])])].sort((a, b) => a - b);
  byId("marked").replaceChildren(
    ...edges.slice(1).map((to, i) => {
      const over = spans.filter((span) => span.from <= edges[i] && to <= span.to);
      if (over.length === 0) return slice(edges[i], to);
      const mark = highlight(over[0].index, slice(edges[i], to));
      mark.title = over.map(({ pointer }) => pointer).join("\n");
      mark.dataset.fields = over.map(({ index }) => index).join(" ");
      return mark;
    }),
  );
}

/** @type {(index?: number) => void} */
function pointAt(index) {
  for (const mark of byId("marked").querySelectorAll("mark")) {
    if (mark.classList.toggle("pointed", mark.matches(`[data-fields~="${index}"]`))) {
      byId("marked").scrollTop = mark.offsetTop - byId("marked").clientHeight / 2;
    }
  }
}

/** @type {(label: Node | string, probability: number, picked: boolean) => HTMLElement} */
function bar(label, probability, picked) {
  const filled = element("div", "");
  filled.style.width = `${probability * 100}%`;
  const percent = element("span", "", `${Math.round(probability * 100)}%`);
  return element("div", picked ? "bar picked" : "bar", element("span", "", label), element("div", "track", filled), percent);
}

/** @type {(value: unknown) => string} */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));

/** @type {(entry: Entry, value: unknown, index: number) => HTMLElement[]} */
function describeAnswer(entry, value, index) {
  const mostBars = 8;
  if (entry.probabilities) {
    const picked = (entry.mode === "decide.labels" && Array.isArray(value) ? value : [value]).map(asText);
    const outcomes = Object.entries(entry.probabilities).sort((a, b) =>
      entry.mode === "decide.score" ? Number(a[0]) - Number(b[0]) : b[1] - a[1],
    );
    const shown = outcomes.filter(([key], rank) => rank < mostBars || entry.mode === "decide.score" || picked.includes(key));
    const rest = outcomes.length > shown.length ? [element("div", "note", `and ${outcomes.length - shown.length} less likely`)] : [];
    return [...shown.map(([key, probability]) => bar(key, probability, picked.includes(key))), ...rest];
  }
  if (entry.mode === "extract") {
    return [bar(entry.span ? highlight(index, asText(value)) : asText(value), entry.answer_confidence ?? 0, true)];
  }
  const summary = Array.isArray(value) ? `${value.length} ${value.length === 1 ? "row" : "rows"}` : entry.variant;
  return [element("div", "written", summary ?? asText(value))];
}

/** @type {(entry: Entry) => string[]} */
function warnings(entry) {
  return [
    entry.likely_absent && "Likely absent. The field is required, so this is the best guess; make it nullable to allow null.",
    entry.abstained && "Under min_confidence.",
    entry.fell_back_from && `${entry.fell_back_from} was likelier, but under its min_confidence.`,
    entry.null_reason && `No value: ${entry.null_reason.replaceAll("_", " ")}.`,
    entry.capped && "Ended by its limit on items.",
    entry.dropped && `Rows that could not be filled: ${entry.dropped}.`,
    entry.finish_reason === "length" && "Ended by its limit on length.",
  ].filter((warning) => typeof warning === "string");
}

/** @type {(whole: any, pointer: string) => unknown} */
const valueAt = (whole, pointer) =>
  pointer.split("/").slice(1).reduce((value, step) => {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    return value && Object.hasOwn(value, key) ? value[key] : null;
  }, whole);

/** @type {(sent: any, meta: Filled["meta"], value: unknown) => void} */
function showFields(sent, meta, value) {
  const entries = Object.entries(meta);
  showText(sent.context, entries, sent.options?.offset_unit);
  byId("fields").replaceChildren(
    ...entries.map(([pointer, entry], index) => {
      const row = element("div", "field",
        element("div", "", element("code", "", pointer || "value"), " ", element("span", "mode", entry.mode.replace("decide.", ""))),
        element("div", "", ...describeAnswer(entry, valueAt(value, pointer), index), ...warnings(entry).map((text) => element("div", "warning", text))),
      );
      row.addEventListener("pointerenter", () => pointAt(index));
      row.addEventListener("pointerleave", () => pointAt());
      return row;
    }),
  );
  byId("value").textContent = JSON.stringify(value, null, 2);
}

let running = new AbortController();

async function fill() {
  running.abort();
  const { signal } = (running = new AbortController());
  showError("");
  byId("reply").ariaBusy = "true";
  byId("timing").textContent = "Filling…";
  let timing = "";
  let filled;
  try {
    const [body, started] = [requestBody(), performance.now()];
    const response = await call("v1/fill", { method: "POST", body, signal });
    const text = await response.text();
    const took = performance.now() - started;
    const [reply, exact] = [JSON.parse(text), parseExactly(text)];
    if (response.ok) {
      const inference = Number(/inference;dur=([\d.]+)/.exec(response.headers.get("Server-Timing") ?? "")?.[1] ?? 0);
      const { prompt_tokens: read, generated_tokens: written } = reply.usage;
      timing = `${took.toFixed(0)} ms (model ${inference.toFixed(0)} ms) · ${read} tokens read, ${written} written`;
      byId("model").textContent = reply.model;
    } else {
      showError(`${response.status} ${reply.error.code}${reply.error.pointer && ` at ${reply.error.pointer}`}: ${reply.error.message}`);
    }
    if ((filled = response.ok ? reply : reply.partial)) {
      showFields(JSON.parse(body), filled.meta, (exact.partial ?? exact).value);
      byId("whole").textContent = JSON.stringify(exact, null, 2);
    }
  } catch (error) {
    if (signal.aborted) return;
    showError(/** @type {Error} */ (error).message);
  }
  byId("reply").ariaBusy = "false";
  byId("timing").textContent = timing;
  byId("hint").hidden = true;
  byId("result").hidden = !filled;
}

/** The command is shown as well, since a page that is not served over HTTPS has no clipboard. It names the key's
 * variable and never holds the key. */
async function copyAsCurl() {
  const quoted = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const authorization = byId("key-label").hidden ? [] : ['-H "Authorization: Bearer $DEG_API_KEY"'];
  const command = [
    `curl ${quoted(new URL("v1/fill", location.href).href)}`,
    "-H 'Content-Type: application/json'",
    ...authorization,
    `-d ${quoted(requestBody())}`,
  ].join(" \\\n  ");
  Object.assign(byId("curl"), { textContent: command, hidden: false });
  getSelection()?.selectAllChildren(byId("curl"));
  await navigator.clipboard?.writeText(command);
}

/** One line a property reads better than JSON.stringify's one line a keyword.
 * @type {(schema: any) => string} */
function layOut({ properties, required }) {
  const oneLine = (/** @type {unknown} */ value) => JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
  const lines = Object.entries(properties).map(([name, property]) => `    "${name}": ${oneLine(property)}`);
  const names = required.map((/** @type {string} */ name, /** @type {number} */ i) => (i % 4 ? " " : "\n    ") + `"${name}"`);
  return `{\n  "type": "object",\n  "properties": {\n${lines.join(",\n")}\n  },\n  "required": [${names.join(",")}\n  ]\n}`;
}

/** A server that needs a key lists its models only once it has one. */
async function listModels() {
  const response = await call("v1/models");
  if (!response.ok) return;
  /** @type {{id: string}[]} */
  const [, ...models] = (await response.json()).data;
  const chosen = control("models").value;
  const names = models.map(({ id }) => id.slice(0, id.lastIndexOf("@")));
  byId("models").replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  byId("models").hidden = models.length < 2;
  byId("model").textContent ||= models[0].id;
}

async function start() {
  /** @type {{name: string, text: string, schema: unknown}[]} */
  const examples = await (await fetch("examples.json")).json();
  const showExample = () => {
    const { text, schema } = examples[Number(control("examples").value)];
    control("text").value = text;
    control("schema").value = layOut(schema);
  };
  byId("examples").append(...examples.map(({ name }, index) => new Option(name, String(index))));
  byId("examples").addEventListener("change", showExample);
  if (control("schema").value === "") showExample();
  await listModels();
}

byId("request").addEventListener("submit", (event) => {
  event.preventDefault();
  fill();
});
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) fill();
});
byId("key").addEventListener("change", () => listModels().catch((error) => showError(error.message)));
byId("copy").addEventListener("click", () => copyAsCurl().catch((error) => showError(error.message)));
start().catch((error) => showError(error.message));

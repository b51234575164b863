// Events, faults and times as text. Text only ever enters the page through `element`, as text nodes.

const MEANINGS = ["event", "ok", "faulted or retried", "rate limited", "no answer", "failed"];
const STAMP = ["seq", "at_ms", "event", "check"];

const byId = (id) => document.getElementById(id);

/** `element("p.muted", ...children)`. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function button(classes, onclick, ...children) {
  return Object.assign(element(`button.${classes}`, ...children), { onclick });
}

function swatch(colour) {
  const made = element("span.swatch");
  made.style.background = `var(--${colour})`;
  return made;
}

const figure = (number) => number.toLocaleString("en-US");
const plural = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const isObject = (value) => typeof value === "object" && value !== null;

/** As a scenario file writes it, but with fractions of a second: `1h 2m 3.5s`. */
function span(ms) {
  ms = Math.round(ms);
  if (ms < 1000) return ms > 0 ? `${ms}ms` : "0s";
  const parts = { d: Math.floor(ms / 864e5), h: Math.floor(ms / 36e5) % 24, m: Math.floor(ms / 6e4) % 60, s: (ms % 6e4) / 1000 };
  return Object.entries(parts).flatMap(([unit, count]) => (count ? [count + unit] : [])).join(" ");
}

function period({ from, until }) {
  if (until === Infinity) return `from ${span(from)} on`;
  return from === until ? `at ${span(from)}` : `${span(from)} to ${span(until)}`;
}

/** JSON with few marks. */
function plain(value, depth = 0) {
  if (!isObject(value)) return String(value);
  if (depth > 4) return "…";
  const inner = (item) => plain(item, depth + 1);
  const list = Array.isArray(value);
  const text = (list ? value.map(inner) : Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`)).join(", ");
  return depth === 0 ? text : list ? `[${text}]` : `{${text}}`;
}

function faultLabel({ fields }) {
  const word = ([name, value]) => (name === "mode" ? value : value === true ? name : `${name} ${plain(value, 1)}`);
  return clip(Object.entries(fields).map(word).join(", "), 120);
}

function ownFields(event) {
  return Object.fromEntries(Object.entries(event).filter(([name]) => !STAMP.includes(name)));
}

function commandLabel(event) {
  const [verb, body] = Object.entries(ownFields(event))[0] ?? [];
  if (verb === "scenario") return `set ${Object.keys(body.providers).join(", ")}`;
  if (verb === "lift") return `lift ${Object.keys(body).join(", ")}`;
  if (verb === "advance") return `advance ${body.per_second === undefined ? body.blocks : `${body.per_second}/s`}`;
  if (verb === "reorg") return `reorg ${body.depth}`;
  if (verb === "reset") return `${body.faults ? "reset" : "clear history"} ${body.pool ?? ""}`;
  return verb === "chain" ? `${plain(body?.verb)} ${plain(body?.body?.method ?? body?.body?.contract ?? "")}` : plain(verb);
}

const HEADLINES = new Map(Object.entries({
  request: (event) => `${plain(event.call?.method)}: ${plain(event.status)}`,
  push: (event) => ["push skipped", "push"][event.copies] ?? "push repeated",
  call: (event) => `call ${plain(event.number)} ${event.ok ? "ok" : "failed"} in ${span(event.took_ms)}`,
  contract: (event) => `${plain(event.caller)}: ${plain(event.contract)}.${plain(event.method)}${event.error ? ` ${plain(event.error.name)}` : ""}`,
  step: commandLabel,
  command: commandLabel,
  expiry: (event) => `faults of ${plain(event.provider)} expire`,
  refused: () => "step refused",
}));

/** An event in a few words. */
function headline(event) {
  const generic = () => `${event.event} ${plain(ownFields(event))}`;
  return clip((HEADLINES.get(event.event) ?? generic)(event), 160);
}

// Reads what chart.rs packed.

/** As `Outcome` in lanes.rs. Each name is also a colour in style.css. */
const OUTCOMES = ["note", "ok", "touched", "limited", "silent", "failed"];
const [NOTE, OK, TOUCHED, LIMITED, SILENT, FAILED] = OUTCOMES.keys();
const SHEETS_KEPT = 200;

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** Keeps as text the integers that a JavaScript number would round. */
function parseExactly(json) {
  const rounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(json, (_, value, context) => (rounded(value) && context ? context.source : value));
}

/** The first position from 0 to `length` at which `reached` holds. */
function bisect(length, reached) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** One row's marks as columns, in the order in which they begin. */
class Lane {
  bands = [];
  totals = OUTCOMES.map(() => 0);
  longest = 0;

  constructor(kind, described, columns, start) {
    Object.assign(this, described, { kind, id: `${kind}/${described.name}` });
    for (const [name, column] of Object.entries(columns)) this[name] = column.subarray(start, start + this.count);
    const { count, totals, outcome, took } = this;
    for (let i = 0; i < count; i++) {
      totals[outcome[i]]++;
      if (took[i] > this.longest) this.longest = took[i];
    }
    for (const band of this.bands) band.until ??= Infinity;
  }

  /** The first mark that begins at `time` or later. */
  seek(time) {
    return bisect(this.count, (i) => this.at[i] >= time);
  }

  bandsDuring(from, until) {
    const { bands } = this;
    const first = bisect(bands.length, (i) => bands[i].until > from);
    return bands.slice(first, bisect(bands.length, (i) => bands[i].from > until));
  }
}

class Chart {
  #sheets;
  #opened = new Map();

  static async read(text) {
    const [outline, columns, ...sheets] = text.trim().split(/\s+/);
    return new Chart(await unpack(outline).json(), await unpack(columns).arrayBuffer(), sheets);
  }

  constructor(outline, buffer, sheets) {
    Object.assign(this, outline, { scenario: parseExactly(outline.scenario) });
    this.#sheets = sheets;
    const marks = [outline.providers, outline.clients, outline.others].flat().reduce((sum, lane) => sum + lane.count, 0);
    const types = { at: Float64Array, value: Float64Array, took: Uint32Array, line: Uint32Array, outcome: Uint8Array };
    const columns = {};
    let offset = 0;
    for (const [name, Column] of Object.entries(types)) {
      columns[name] = new Column(buffer, offset, marks);
      offset += columns[name].byteLength;
    }
    let taken = 0;
    const lane = (kind) => (described) => new Lane(kind, described, columns, (taken += described.count) - described.count);
    this.providers = outline.providers.map(lane("provider"));
    const written = Object.keys(this.scenario.clients ?? {});
    this.clients = outline.clients.map(lane("client")).sort((a, b) => written.indexOf(a.name) - written.indexOf(b.name));
    this.others = outline.others.map(lane("other"));
    this.chains = outline.chains.map((chain, index) => {
      const providers = this.providers.filter((provider) => provider.chain === index && provider.count > 0);
      // Its marks are its reorgs.
      const column = (of) => Float64Array.from(chain.reorgs, of);
      const reorgs = { at: column((r) => r.at), line: column((r) => r.line), took: column(() => 0), outcome: column(() => TOUCHED) };
      return new Lane("chain", { ...chain, providers, count: chain.reorgs.length }, reorgs, 0);
    });
  }

  /** The lane of the calls that a finding names. */
  laneOf(finding) {
    return [...this.clients, ...this.others].find((lane) => lane.id === finding?.lane);
  }

  /** The providers that a client may have reached. */
  poolOf(client) {
    const pool = this.scenario.clients?.[client.name]?.pool;
    return this.providers.filter((provider) => !pool || provider.pool === pool);
  }

  /** The event on a line, as the trace has it. */
  async event(line) {
    const number = Math.floor(line / this.sheetLines);
    if (!this.#opened.has(number)) {
      if (this.#opened.size >= SHEETS_KEPT) this.#opened.delete(this.#opened.keys().next().value);
      this.#opened.set(number, unpack(this.#sheets[number]).text().then((text) => text.split("\n")));
    }
    const text = (await this.#opened.get(number))[line % this.sheetLines];
    try {
      return parseExactly(text);
    } catch {
      return { event: "too deeply nested to show as a tree", text };
    }
  }
}

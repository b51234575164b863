// The timeline: a row for each lane, what is selected in it, and the mouse and keys that move about it.

const PAINTERS = { provider: drawProvider, client: drawClient, chain: drawChain, other: drawOther };
const COLOURS = [...OUTCOMES, "card", "rule", "text", "muted", "accent", "band", "band-text"]
  .concat(Array.from({ length: TIP_COLOURS }, (_, index) => tipColour(index)));

class Timeline {
  view = new TimeWindow();
  chart = null;
  showsIdle = false;
  /** `{ id, from, until }`, with the `mark` or the `band` that it is. */
  selected = null;
  /** What the failed expectation in focus names: calls, and bands. */
  culprits = null;
  blamed = new Set();
  #rows = new Map();
  #layout = null;
  #labels = new Map();
  #colours = null;
  #frame = 0;

  load(chart) {
    this.chart = chart;
    this.#labels = new Map();
    this.view.extend(chart.end);
    this.arrange();
  }

  /** Makes the rows. They are kept while the same lanes are on show, so that a live refresh does not take the focus. */
  arrange() {
    const { providers, clients, others, chains } = this.chart;
    const busy = providers.filter((provider) => provider.count > 0 || provider.bands.length > 0);
    const jumped = ({ heads }) => heads.some(([at], i) => at === heads[i - 1]?.[0]);
    const matters = (chain) => chain.providers.length > 0 || chain.count > 0 || jumped(chain) || chains.length === 1;
    const isContracts = (lane) => lane.name === "contracts";
    const groups = Object.entries({
      Contracts: others.filter(isContracts),
      Clients: clients,
      Providers: this.showsIdle ? providers : busy,
      Heads: chains.filter((chain) => this.showsIdle || matters(chain)),
      Events: others.filter((lane) => !isContracts(lane)),
    }).filter(([, lanes]) => lanes.length > 0);
    const lanes = groups.flatMap(([, lanes]) => lanes);
    this.#rows = new Map(lanes.map((lane) => [lane.id, Object.assign(this.#rows.get(lane.id) ?? this.#row(lane), { lane })]));
    for (const { label, lane } of this.#rows.values()) label.replaceChildren(...laneLabel(lane));
    const layout = JSON.stringify([...this.#rows.keys()]);
    if (layout !== this.#layout) {
      const focused = document.activeElement;
      const rows = groups.flatMap(([name, lanes]) => [element("h2", name), ...lanes.map((lane) => this.#rows.get(lane.id).node)]);
      byId("lanes").replaceChildren(...(rows.length > 0 ? rows : [element("p.muted", "No requests or faults yet.")]));
      focused.focus({ preventScroll: true });
      this.#layout = layout;
    }
    const idle = providers.length - busy.length;
    const textContent = `${this.showsIdle ? "Hide" : "Show"} ${plural(idle, "idle provider")}`;
    Object.assign(byId("idle"), { hidden: idle === 0, textContent, ariaExpanded: String(this.showsIdle) });
    this.draw();
  }

  #row(lane) {
    const [label, canvas] = [element("div.label"), element("canvas")];
    Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: `${lane.kind === "other" ? "events" : lane.kind} ${lane.name}` });
    const row = { node: element(`div.row.${lane.kind}`, label, canvas), label, canvas };
    label.title = lane.name;
    canvas.onkeydown = (key) => this.#press(row, key);
    this.steer(canvas, row);
    return row;
  }

  /** Lets the pointer zoom and pan on a canvas, and if it is a row's, hover and select. */
  steer(canvas, row) {
    const { view } = this;
    let drag = null;
    canvas.addEventListener("wheel", (wheel) => {
      wheel.preventDefault();
      if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) view.pan(wheel.deltaX / view.scale);
      else view.zoom(Math.exp(wheel.deltaY * (wheel.ctrlKey ? 0.01 : 0.003)), view.time(wheel.offsetX));
      showTooltip(null);
      this.draw();
    }, { passive: false });
    canvas.onpointerdown = (pointer) => {
      if (pointer.button !== 0) return;
      drag = { x: pointer.clientX, moved: false };
      canvas.setPointerCapture(pointer.pointerId);
    };
    canvas.onpointermove = (pointer) => {
      if (!drag) return row && showTooltip(pointer, tooltipFor(this.chart, row.lane, view, this.#hit(row, pointer)));
      if (!drag.moved && Math.abs(pointer.clientX - drag.x) < 4) return;
      view.pan((drag.x - pointer.clientX) / view.scale);
      drag = { x: pointer.clientX, moved: true };
      showTooltip(null);
      this.draw();
    };
    canvas.onpointerup = (pointer) => {
      if (row && drag && !drag.moved) this.select(row.lane, this.#hit(row, pointer));
      drag = null;
    };
    canvas.onpointercancel = () => (drag = null);
    canvas.onpointerleave = () => showTooltip(null);
  }

  #hit({ lane, canvas }, { offsetX: x, offsetY: y }) {
    const time = Math.max(0, Math.min(this.view.time(x), this.chart.end));
    const [band] = lane.bandsDuring(this.view.time(x - 2), this.view.time(x + 1)).slice(-1);
    const mark = band && y < LABEL_PX ? -1 : markAt(lane, this.view, x, y, canvas.clientHeight);
    return mark >= 0 ? { mark, time } : { band, time };
  }

  /** Selects a lane's mark or band, or in a chain's lane a time, and shows it in the panel. */
  select(lane, { mark, band, time }) {
    const stretch = band ?? (mark === undefined ? { from: time, until: time } : { from: lane.at[mark], until: lane.at[mark] + lane.took[mark] });
    if (mark === undefined && !band && lane.kind !== "chain") return;
    this.selected = { id: lane.id, from: stretch.from, until: stretch.until, mark };
    if (!band) this.view.reveal(stretch.from);
    this.#rows.get(lane.id)?.node.scrollIntoView({ block: "nearest" });
    showDetail(detailOf(this, lane, { mark, band, time }));
    this.draw();
  }

  #press({ lane, canvas }, key) {
    if (key.shiftKey || key.ctrlKey || key.metaKey || key.altKey) return;
    const selected = this.selected?.id === lane.id ? this.selected : null;
    const step = (by, least) => {
      // A live lane's positions shift as its oldest marks leave.
      const stays = selected && lane.at[selected.mark] === selected.from;
      let mark = stays ? selected.mark + by : lane.seek(selected?.from ?? (by > 0 ? this.view.from : this.view.until)) - (by < 0);
      const isCulprit = () => this.culprits?.lane === lane && this.culprits.flags[mark];
      while (lane.outcome[mark] < least && !isCulprit()) mark += by;
      if (mark >= 0 && mark < lane.count) this.select(lane, { mark });
    };
    const move = (by) => {
      const canvases = [...this.#rows.values()].map((row) => row.canvas);
      canvases[canvases.indexOf(canvas) + by]?.focus();
    };
    const nextBand = () => {
      const band = lane.bands.find((band) => band.from > (selected?.from ?? -1)) ?? lane.bands[0];
      if (!band) return;
      this.view.reveal(band.from);
      this.select(lane, { band });
    };
    const action = {
      ArrowRight: () => step(1, NOTE),
      ArrowLeft: () => step(-1, NOTE),
      n: () => step(1, TOUCHED),
      p: () => step(-1, TOUCHED),
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      f: nextBand,
    }[key.key];
    if (!action) return;
    key.preventDefault();
    action();
  }

  /** Marks the calls and the bands behind a failed expectation. */
  spotlight(finding) {
    const lane = this.chart.laneOf(finding);
    this.blamed = new Set(finding?.faults.map(({ provider, band }) => this.chart.providers[provider].bands[band]));
    this.culprits = lane && { lane, flags: new Uint8Array(lane.count), stretches: [] };
    for (const call of lane ? finding.calls : []) {
      const [from, until, last] = [lane.at[call], lane.at[call] + lane.took[call], this.culprits.stretches.at(-1)];
      // A client's calls that follow one another are one stretch.
      const follows = lane.kind === "client" && this.culprits.flags[call - 1];
      if (last && (from <= last.until || follows)) last.until = Math.max(last.until, until);
      else this.culprits.stretches.push({ from, until });
      this.culprits.flags[call] = 1;
    }
    this.draw();
  }

  recolour() {
    this.#colours = null;
    this.draw();
  }

  /** Paints once, at the next frame, however often it is asked. */
  draw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.chart) this.#paint();
    });
  }

  #paint() {
    const { view, culprits, blamed, selected } = this;
    const colours = (this.#colours ??= readColours());
    view.width = byId("axis").clientWidth;
    const inSight = [...this.#rows.values()].filter(({ node }) => {
      const { top, bottom } = node.getBoundingClientRect();
      return bottom > -200 && top < innerHeight + 200;
    });
    const sceneOn = (canvas) => ({ ...freshPen(canvas), view, colours, culprits, blamed, labelOf: (line) => this.#labelOf(line) });
    drawRuler(sceneOn(byId("axis")));
    for (const { lane, canvas } of inSight) {
      const scene = sceneOn(canvas);
      for (const time of view.ticks()) tint(scene.pen, colours.rule, 0.6, Math.round(view.x(time)), 0, 1, scene.height);
      drawCulprits(scene);
      PAINTERS[lane.kind](scene, lane);
      if (!selected) continue;
      const [x, width] = extent(view, selected.from, selected.until, 1);
      if (selected.mark !== undefined) tint(scene.pen, colours.accent, 0.5, x, 0, 1, scene.height);
      Object.assign(scene.pen, { strokeStyle: colours.accent, lineWidth: 1.5 });
      if (selected.id === lane.id) scene.pen.strokeRect(x - 3, 1, width + 6, scene.height - 2);
    }
    byId("range").textContent = period(view);
    document.body.ariaBusy = "false";
  }

  /** An event's headline. It is blank for the moment that its sheet takes to unpack. */
  #labelOf(line) {
    const labels = this.#labels;
    if (!labels.has(line)) {
      labels.set(line, "");
      this.chart.event(line).then((event) => {
        labels.set(line, headline(event));
        this.draw();
      });
    }
    return labels.get(line);
  }
}

function laneLabel(lane) {
  const name = element("b", lane.name);
  if (lane.kind === "chain") {
    const tips = lane.providers.map((provider, index) => element("span.muted", swatch(tipColour(index)), provider.name));
    return [name, ...(tips.length > 5 ? [...tips.slice(0, 4), element("span.muted", `and ${tips.length - 4} more`)] : tips)];
  }
  const bad = lane.totals[LIMITED] + lane.totals[SILENT] + lane.totals[FAILED];
  const count = plural(lane.count, { provider: "request", client: "call", other: "event" }[lane.kind]);
  const lines = bad === 0 ? [count] : lane.count < 1e4 ? [`${count}, ${figure(bad)} failed`] : [count, `${figure(bad)} failed`];
  return [name, ...lines.map((line) => element("span.muted", line))];
}

/** A canvas takes no CSS variable, so each is resolved for the theme in use. */
function readColours() {
  const probe = document.body.appendChild(element("span"));
  const resolve = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const colours = Object.fromEntries(COLOURS.map((name) => [name, resolve(name)]));
  probe.remove();
  return colours;
}

/** Clears a canvas, and sizes it to the screen's own pixels. */
function freshPen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: '11px -apple-system, "Segoe UI", Inter, Roboto, Helvetica, Arial, sans-serif', textBaseline: "middle" });
  return { pen, height };
}

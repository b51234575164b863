// Starts the page: from the chart that it holds, or else from the one that its server keeps giving.

const REFRESH_MS = 1000;
const timeline = new Timeline();

function setStatus(text, tone) {
  if (byId("status").textContent !== text) Object.assign(byId("status"), { textContent: text, className: `pill ${tone}` });
}

function present(chart) {
  const before = timeline.chart;
  timeline.load(chart);
  timeline.spotlight(chart.findings.find((finding) => !finding.passed));
  document.title = `${chart.title} · chainsim`;
  byId("title").textContent = chart.title;
  byId("facts").textContent = `seed ${chart.seed} · ${span(chart.end - (chart.end > 6e4 ? chart.end % 1000 : 0))} · ${plural(chart.events, "event")}`;
  if (before?.findings.length !== chart.findings.length) showFindings(timeline);
  if (!before) byId("scenario").lastChild.replaceChildren(valueTree(chart.scenario, LEVELS_OPEN));
}

async function showRecorded(text) {
  const chart = await Chart.read(text);
  timeline.view.growsTo = Infinity;
  present(chart);
  setStatus(...(chart.passed === null ? ["recording", ""] : chart.passed ? ["passed", "good"] : ["FAILED", "bad"]));
  const failure = chart.findings.find((finding) => !finding.passed);
  const lane = chart.laneOf(failure);
  if (failure?.calls.length > 0) timeline.select(lane, { mark: keyCall(lane, failure) });
  byId("scroller").scrollTop = 0;
}

/** Asks only while someone looks, and the longer an answer takes, the less often. */
async function showLive() {
  const pause = Object.assign(byId("pause"), { hidden: false });
  const paused = () => pause.ariaPressed === "true";
  pause.onclick = () => {
    pause.ariaPressed = String(!paused());
    if (paused()) setStatus("paused", "");
  };
  for (;;) {
    const began = performance.now();
    if (!document.hidden && !paused()) {
      const chart = await fetch("chart").then((reply) => reply.text()).then(Chart.read).catch(() => null);
      if (chart && !paused()) present(chart);
      if (!paused()) setStatus(...(chart ? ["live", "good"] : ["server not answering", "bad"]));
    }
    await new Promise((wake) => setTimeout(wake, Math.max(REFRESH_MS, 5 * (performance.now() - began))));
  }
}

function connectControls() {
  const { view } = timeline;
  const drawing = (change) => () => {
    change();
    timeline.draw();
  };
  const [zoomIn, zoomOut] = [0.5, 2].map((factor) => drawing(() => {
    const at = timeline.selected?.from;
    view.zoom(factor, at >= view.from && at <= view.until ? at : undefined);
  }));
  const [panLeft, panRight] = [-0.2, 0.2].map((share) => drawing(() => view.pan(share * view.length)));
  const fit = drawing(() => view.fit());
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const clicks = {
    "zoom-in": zoomIn,
    "zoom-out": zoomOut,
    fit,
    idle() {
      timeline.showsIdle = !timeline.showsIdle;
      timeline.arrange();
    },
    theme() {
      const { dataset } = document.documentElement;
      dataset.theme = (dataset.theme ? dataset.theme === "dark" : dark.matches) ? "light" : "dark";
      timeline.recolour();
    },
  };
  for (const [id, onclick] of Object.entries(clicks)) byId(id).onclick = onclick;
  addEventListener("keydown", (key) => {
    const pans = key.shiftKey ? { ArrowLeft: panLeft, ArrowRight: panRight } : {};
    const action = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fit, ...pans }[key.key];
    if (!action || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    action();
  });
  timeline.steer(byId("axis"));
  dark.onchange = () => timeline.recolour();
  byId("scroller").onscroll = () => timeline.draw();
  new ResizeObserver(() => timeline.draw()).observe(byId("scroller"));
}

const outcomes = OUTCOMES.map((name, outcome) => element("li", swatch(name), MEANINGS[outcome]));
byId("legend").append(...outcomes.slice(OK), element("li", "A client's call is drawn as high as it was slow."));
connectControls();
const held = byId("chart").textContent;
(held ? showRecorded(held) : showLive()).catch((error) => {
  setStatus(`cannot be shown: ${error.message}`, "bad");
  throw error;
});

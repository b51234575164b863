// What is told in words: the expectations, the tooltip and the detail of what is selected.

const FAULTS_SHOWN = 6;
const REQUESTS_SHOWN = 12;
const FAILURES_SHOWN = 20;

/** Runs `show` on what a promise gives, unless a later call has overtaken it. */
function latestOnly(show) {
  let latest = 0;
  return async (promised, ...rest) => {
    const own = ++latest;
    const content = await promised;
    if (own === latest) show(content, ...rest);
  };
}

const showDetail = latestOnly((content) => byId("detail").replaceChildren(...content.flat().filter(Boolean)));

const placeTooltip = latestOnly((content, pointer) => {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...(content ?? []).filter(Boolean));
  tooltip.hidden = !tooltip.hasChildNodes();
  if (tooltip.hidden) return;
  tooltip.style.left = `${Math.max(0, Math.min(pointer.clientX + 14, innerWidth - 390))}px`;
  tooltip.style.top = `${Math.min(pointer.clientY + 16, innerHeight - tooltip.offsetHeight - 8)}px`;
});

const showTooltip = (pointer, content) => placeTooltip(content, pointer);

function tally(lane, first, stop) {
  const counts = OUTCOMES.map(() => 0);
  for (let i = first; i < stop; i++) counts[lane.outcome[i]]++;
  return counts.map((count, outcome) => count > 0 && element("div", swatch(OUTCOMES[outcome]), `${figure(count)} ${MEANINGS[outcome]}`));
}

async function tooltipFor(chart, lane, view, { mark, band, time }) {
  if (band) return [element("b", faultLabel(band)), element("div.muted", period(band))];
  if (mark === undefined) return lane.kind === "chain" ? [element("div.muted", span(time)), ...headsAt(lane, time)] : [];
  const event = await chart.event(lane.line[mark]);
  const why = event.causes ?? event.failed ?? event.error;
  const bin = view.roundLength(BIN_PX);
  const [first, stop] = [0, 1].map((side) => lane.seek((Math.floor(lane.at[mark] / bin) + side) * bin));
  return [
    element("div.muted", span(lane.at[mark])),
    element("b", headline(event)),
    why && element("div", clip(plain(why), 240)),
    ...(stop - first > 1 ? [element("div.muted", `in the same ${span(bin)}:`), ...tally(lane, first, stop)] : []),
  ];
}

function bandChip(timeline, provider, band, note) {
  const show = () => {
    timeline.view.frame(band.from, band.until);
    timeline.select(provider, { band });
  };
  return button("chip", show, element("b", provider.name), ` ${faultLabel(band)}`, note && element("span.muted", ` · ${note}`));
}

function section(title, items) {
  return items.length > 0 && [element("h3", title), element("ul", items.map((item) => element("li", item)))];
}

/** The requests that a client's pool received during one of its calls. A built-in client's ids are its calls' numbers. */
async function requestsOf(timeline, client, mark) {
  const { chart } = timeline;
  const [from, until] = [client.at[mark], client.at[mark] + client.took[mark]];
  const during = chart.poolOf(client).flatMap((provider) => {
    const first = provider.seek(from);
    const length = Math.min(provider.seek(until + 1) - first, 200);
    return Array.from({ length }, (_, i) => ({ provider, mark: first + i }));
  });
  during.sort((a, b) => a.provider.at[a.mark] - b.provider.at[b.mark]);
  const read = async (request) => ({ ...request, event: await chart.event(request.provider.line[request.mark]) });
  const requests = await Promise.all(during.slice(0, 1000).map(read));
  const method = chart.scenario.clients?.[client.name]?.call?.method;
  const own = requests.filter(({ event: { call } }) => call?.id === client.value[mark] && call.method === method);
  const links = (own.length > 0 ? own : requests).slice(0, REQUESTS_SHOWN).map(({ provider, mark, event }) => [
    swatch(OUTCOMES[provider.outcome[mark]]),
    button("link", () => timeline.select(provider, { mark }), `${provider.name} ${headline(event)}`),
    element("span.muted", ` +${span(provider.at[mark] - from)}`),
  ]);
  return section(own.length > 0 ? "Requests with its id" : "Requests meanwhile", links);
}

async function detailOf(timeline, lane, { mark, band, time }) {
  const { chart } = timeline;
  if (band) {
    const met = tally(lane, lane.seek(band.from), lane.seek(band.until)).filter(Boolean);
    const heading = [element("h2", faultLabel(band)), element("p.muted", `${lane.name}, ${period(band)}`)];
    return [heading, section("Requests meanwhile", met), element("h3", "Fields"), valueTree(band.fields)];
  }
  if (mark === undefined) return [element("h2", `${lane.name} at ${span(time)}`), headsAt(lane, time)];
  const event = await chart.event(lane.line[mark]);
  const [from, until] = [lane.at[mark], lane.at[mark] + lane.took[mark]];
  const providers = { client: () => chart.poolOf(lane), provider: () => [lane] }[lane.kind]?.() ?? [];
  const faults = providers.flatMap((provider) => {
    const bands = provider.bandsDuring(from, lane.kind === "client" ? until : from).slice(0, FAULTS_SHOWN);
    return bands.map((band) => bandChip(timeline, provider, band));
  });
  const named = chart.findings.filter((finding) => finding.client === lane.name && lane.kind === "client" && finding.calls.includes(mark));
  return [
    element("h2", swatch(OUTCOMES[named.length > 0 ? FAILED : lane.outcome[mark]]), headline(event)),
    element("p.muted", `${lane.name}, ${period({ from, until })}`),
    section("Counts against", named.map((finding) => finding.message)),
    section("Faults in force", faults),
    lane.kind === "client" && (await requestsOf(timeline, lane, mark)),
    element("h3", event.seq ? `Event ${plain(event.seq)}` : "Event"),
    valueTree(ownFields(event)),
  ];
}

/** The last fault and the last reorg that a client's providers had before a time. */
function lastChanges(timeline, client, time) {
  const providers = timeline.chart.poolOf(client);
  const ended = providers.flatMap((provider) => provider.bandsDuring(0, time).slice(-1).map((band) => ({ provider, band })));
  const last = ended.sort((a, b) => a.band.until - b.band.until).slice(-1);
  const reorged = timeline.chart.chains.filter((chain, index) => chain.at[0] <= time && providers.some((p) => p.chain === index));
  const reorgChip = (chain) => {
    const mark = chain.seek(time + 1) - 1;
    const note = element("span.muted", ` · at ${span(chain.at[mark])}`);
    return button("chip", () => timeline.select(chain, { mark }), element("b", chain.name), " reorg", note);
  };
  return [...last.map(({ provider, band }) => bandChip(timeline, provider, band, `until ${span(band.until)}`)), ...reorged.map(reorgChip)];
}

function findingRow(timeline, finding) {
  const { chart } = timeline;
  const pill = element(`span.pill.${finding.passed ? "good" : "bad"}`, finding.passed ? "ok" : "FAIL");
  const client = chart.clients.find((client) => client.name === finding.client);
  if (finding.passed) return element("div.finding", pill, element("div", finding.message));
  const { calls, faults } = finding;
  const stretch = calls.length > 0 && { from: client.at[calls[0]], until: client.at[calls.at(-1)] };
  const showVerdict = async () => [element("h2", finding.message), element("h3", "Event"), valueTree(ownFields(await chart.event(finding.line)))];
  const show = () => {
    timeline.spotlight(finding);
    if (!stretch) return showDetail(showVerdict());
    timeline.view.frame(stretch.from, stretch.until + client.took[calls.at(-1)]);
    timeline.select(client, { mark: calls[0] });
  };
  const chips = faults.slice(0, FAULTS_SHOWN).map(({ provider, band, calls: met }) => {
    const lane = chart.providers[provider];
    return bandChip(timeline, lane, lane.bands[band], met < calls.length && `${figure(met)} of them`);
  });
  const which = calls.length === 1 ? `call ${client.value[calls[0]]}` : plural(calls.length, "call");
  const earlier = stretch && faults.length === 0 ? lastChanges(timeline, client, stretch.from) : [];
  const causes = (stretch || faults.length > 0) && element("div.causes",
    stretch && button("chip.bad", show, element("b", which), ` ${period(stretch)}`),
    element("span", faults.length > 0 ? "during" : `with no fault in force${earlier.length > 0 ? ", after" : ""}`),
    chips,
    earlier,
    faults.length > FAULTS_SHOWN && element("span", `and ${figure(faults.length - FAULTS_SHOWN)} more`),
  );
  const message = button("link.message", show, finding.message);
  return element("div.finding", pill, element("div", message, causes));
}

/** Failures first. Those that held fold away when there are failures to look at, or when they are many. */
function showFindings(timeline) {
  const rows = (passed) => timeline.chart.findings.filter((finding) => finding.passed === passed);
  const render = (findings) => findings.map((finding) => findingRow(timeline, finding));
  const fold = (findings, title) => (findings.length > 0 ? [branch(title, () => element("div", render(findings)), false)] : []);
  const [failed, held] = [rows(false), rows(true)];
  const more = failed.slice(FAILURES_SHOWN);
  byId("findings").replaceChildren(
    ...render(failed.slice(0, FAILURES_SHOWN)),
    ...fold(more, `${figure(more.length)} more failed`),
    ...(failed.length + held.length <= 3 ? render(held) : fold(held, `${plural(held.length, "expectation")} held`)),
  );
}

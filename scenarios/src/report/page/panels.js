// The tooltip, and the panel with the detail of what is selected.

const FAULTS_SHOWN = 6;
const REQUESTS_SHOWN = 12;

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
  const named = chart.findings.filter((finding) => finding.lane === lane.id && finding.calls.includes(mark));
  const { contract, method, args, actions, logs, calls, events, result, error, expected, ...rest } = ownFields(event);
  const isContract = event.event === "contract";
  return [
    element("h2", swatch(OUTCOMES[named.length > 0 && !isContract ? FAILED : lane.outcome[mark]]), headline(event)),
    element("p.muted", `${lane.name}, ${period({ from, until })}`),
    section(isContract ? "Leads to" : "Counts against", named.map((finding) => finding.message)),
    section("Faults in force", faults),
    lane.kind === "client" && (await requestsOf(timeline, lane, mark)),
    isContract && [element("h3", "Calls"), element("div.tree.calls", callTree(event))],
    element("h3", event.seq ? `Event ${plain(event.seq)}` : "Event"),
    valueTree(isContract ? rest : ownFields(event)),
  ];
}

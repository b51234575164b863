// The expectations, each failure with links to its calls and to what caused them.

const FAILURES_SHOWN = 20;

/** Links to the last fault that these providers had before a time, and to the last reorg of each chain. */
function lastChanges(timeline, providers, chains, time) {
  const bands = providers.flatMap((provider) => provider.bandsDuring(0, time).slice(-1).map((band) => ({ provider, band })));
  const last = bands.sort((a, b) => a.band.until - b.band.until).slice(-1);
  const reorgChip = (chain) => {
    const mark = chain.seek(time + 1) - 1;
    const note = element("span.muted", ` · at ${span(chain.at[mark])}`);
    return button("chip", () => timeline.select(chain, { mark }), element("b", chain.name), " reorg", note);
  };
  return [
    ...last.map(({ provider, band }) => bandChip(timeline, provider, band, `until ${span(band.until)}`)),
    ...chains.filter((chain) => chain.at[0] <= time).map(reorgChip),
  ];
}

/** What follows a failure's calls: the faults in force, or else what came before. */
function circumstances(timeline, lane, { calls, faults }) {
  const { chart } = timeline;
  if (faults.length > 0) {
    // A fault that comes and goes is one link, to the time when it met the most calls.
    const bandOf = ({ provider, band }) => chart.providers[provider].bands[band];
    const groups = [...Map.groupBy(faults, (fault) => `${fault.provider} ${faultLabel(bandOf(fault))}`).values()];
    const chips = groups.slice(0, FAULTS_SHOWN).map(([first, ...again]) => {
      const note = again.length > 0 ? `${figure(again.length + 1)} times` : first.calls < calls.length && `${figure(first.calls)} of them`;
      return bandChip(timeline, chart.providers[first.provider], bandOf(first), note);
    });
    const more = groups.length > FAULTS_SHOWN && element("span", `and ${figure(groups.length - FAULTS_SHOWN)} more`);
    return [element("span", "during"), ...chips, more];
  }
  if (calls.length === 0) return [];
  // No provider's fault touches a contract.
  if (lane.kind !== "client") {
    const reorgs = lastChanges(timeline, [], chart.chains, lane.at[calls.at(-1)]);
    return reorgs.length > 0 ? [element("span", "and"), ...reorgs] : [];
  }
  const providers = chart.poolOf(lane);
  const chains = chart.chains.filter((_, index) => providers.some((provider) => provider.chain === index));
  const earlier = lastChanges(timeline, providers, chains, lane.at[calls[0]]);
  return [element("span", `with no fault in force${earlier.length > 0 ? ", after" : ""}`), ...earlier];
}

/** The first call that a client got wrong, or the last that a contract had. */
const keyCall = (lane, { calls }) => calls.at(lane.kind === "client" ? 0 : -1);

function findingRow(timeline, finding) {
  const { chart } = timeline;
  const { passed, message, calls } = finding;
  if (passed) return element("div.finding", element("span.pill.good", "ok"), element("div", message));
  const lane = chart.laneOf(finding);
  const stretch = calls.length > 0 && { from: lane.at[calls[0]], until: lane.at[calls.at(-1)] };
  const verdict = async () => [element("h2", message), element("h3", "Event"), valueTree(ownFields(await chart.event(finding.line)))];
  const show = () => {
    timeline.spotlight(finding);
    if (!stretch) return showDetail(verdict());
    timeline.view.frame(stretch.from, stretch.until + lane.took[calls.at(-1)]);
    timeline.select(lane, { mark: keyCall(lane, finding) });
  };
  const which = calls.length === 1 && lane.kind === "client" ? `call ${lane.value[calls[0]]}` : plural(calls.length, "call");
  const links = [stretch && button("chip.bad", show, element("b", which), ` ${period(stretch)}`), ...circumstances(timeline, lane, finding)];
  const causes = links.some(Boolean) && element("div.causes", links);
  return element("div.finding", element("span.pill.bad", "FAIL"), element("div", button("link.message", show, message), causes));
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

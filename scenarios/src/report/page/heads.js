// Draws a chain's lane: its head over time, its reorgs, and the tip that each provider answered from.

const TIP_COLOURS = 6;
const tipColour = (index) => `tip-${index % TIP_COLOURS}`;

/** From one point of `heads` to the next, the head moves in even steps. */
function heightAt({ heads }, time) {
  const next = bisect(heads.length, (i) => heads[i][0] > time);
  const [from, height] = heads[Math.max(next - 1, 0)];
  if (next === 0 || next === heads.length) return height;
  const [until, reached] = heads[next];
  return height + Math.floor(((reached - height) * (time - from)) / (until - from));
}

/** For each pixel, the lowest and the highest tip in a provider's answers. */
function tipsOnShow(provider, view) {
  const { at, value } = provider;
  const [origin, scale] = [view.time(0), view.scale];
  const columns = [];
  let last = null;
  for (let [i, stop] = onShow(provider, view); i < stop; i++) {
    const tip = value[i];
    if (Number.isNaN(tip)) continue;
    const x = Math.floor((at[i] - origin) * scale);
    if (last?.x !== x) columns.push((last = { x, low: tip, high: tip }));
    else if (tip < last.low) last.low = tip;
    else if (tip > last.high) last.high = tip;
  }
  return columns;
}

function drawChain({ pen, view, colours, height }, chain) {
  const canonical = Array.from({ length: Math.ceil(view.width) }, (_, x) => heightAt(chain, view.time(x)));
  const tips = chain.providers.map((provider) => tipsOnShow(provider, view));
  const [first, stop] = onShow(chain, view);
  let [low, high] = [Math.min(...canonical), Math.max(...canonical)];
  // A tip that is very far off sits at the edge, and does not flatten the rest.
  const reach = Math.max(3 * (high - low), 200);
  const [floor, ceiling] = [low - reach, high + reach];
  for (const column of tips.flat()) {
    if (column.low >= floor) low = Math.min(low, column.low);
    if (column.high <= ceiling) high = Math.max(high, column.high);
  }
  const y = (tip) => {
    const share = high > low ? (tip - low) / (high - low) : 0.5 + Math.sign(tip - low);
    return Math.max(3, Math.min(height - 12 - share * (height - 26), height - 3));
  };

  pen.beginPath();
  canonical.forEach((tip, x) => pen.lineTo(x, y(tip)));
  Object.assign(pen, { strokeStyle: colours.muted, lineWidth: 1.5 }).stroke();
  pen.lineTo(view.width, height);
  pen.lineTo(0, height);
  Object.assign(pen, { fillStyle: colours.muted, globalAlpha: 0.07 }).fill();
  pen.globalAlpha = 1;

  tips.forEach((columns, index) => {
    pen.fillStyle = colours[tipColour(index)];
    // Each is set off a little, so that providers which agree do not hide one another.
    const offset = 2 * (index % 3) - 3;
    const grow = columns.length < view.width / 20 ? 1 : 0;
    for (const { x, low, high } of columns) {
      pen.fillRect(x - 1 - grow, y(high) + offset - grow, 3 + 2 * grow, y(low) - y(high) + 2 + 2 * grow);
    }
  });

  let painted = -Infinity;
  for (let i = first; i < stop; i++) {
    const [{ at, depth, blocks }, x] = [chain.reorgs[i], Math.round(view.x(chain.at[i]))];
    if (x < painted + 2) continue;
    painted = x;
    const [top, bottom] = [y(heightAt(chain, at) - blocks), y(heightAt(chain, at) - blocks - depth)];
    tint(pen, colours.limited, 0.5, x, 0, 1, height);
    tint(pen, colours.limited, 1, x - 1, top, 3, Math.max(bottom - top, 3));
    const room = (i + 1 < stop ? view.x(chain.at[i + 1]) : view.width) - x - 8;
    if (room > 24) writeWithin(pen, `reorg, ${depth} deep`, x + 5, top < height / 2 ? height - 10 : 10, room);
  }
  writeScale(pen, colours, figure(high), 5, high > low ? 9 : y(high) - 12);
  if (high > low) writeScale(pen, colours, figure(low), view.width - pen.measureText(figure(low)).width - 6, height - 9);
}

/** The head at a time, and how far from it each provider was in its latest answer. */
function headsAt(chain, time) {
  const tips = chain.providers.slice(0, 12).map((provider, index) => {
    let i = provider.seek(time + 1) - 1;
    while (i >= 0 && Number.isNaN(provider.value[i])) i--;
    if (i < 0) return null;
    const behind = heightAt(chain, provider.at[i]) - provider.value[i];
    const lag = behind === 0 ? "" : `, ${figure(Math.abs(behind))} ${behind > 0 ? "behind" : "ahead"}`;
    const when = element("span.muted", ` at ${span(provider.at[i])}`);
    return element("div", swatch(tipColour(index)), `${provider.name}: ${figure(provider.value[i])}${lag}`, when);
  });
  return [element("b", `head ${figure(heightAt(chain, time))}`), ...tips];
}

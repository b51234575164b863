// Draws the lanes of providers, clients and other events. However many marks are on show, a lane paints at most
// one shape for every few pixels.

const BIN_PX = 4;
const CELL_PX = 3;
const LABEL_PX = 17;
/** With more marks on show than this, durations and labels are left out. */
const FEW = 150;

/** The positions of the marks that are on show, from the first to past the last. */
function onShow(lane, view) {
  return [lane.seek(view.time(0)), lane.seek(view.time(view.width))];
}

function writeWithin(pen, text, x, y, room) {
  const fits = bisect(text.length, (length) => pen.measureText(clip(text, length + 1)).width > room);
  if (fits === text.length || fits > 3) pen.fillText(clip(text, fits), x, y);
}

function tint(pen, colour, alpha, ...rectangle) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(...rectangle);
  pen.globalAlpha = 1;
}

/** Where a stretch of time lies in a lane, as `[x, width]`. */
function extent(view, from, until, least) {
  const left = Math.round(Math.max(view.x(from), -2));
  return [left, Math.max(Math.round(Math.min(view.x(until), view.width + 2)) - left, least)];
}

function drawBands({ pen, view, colours, height, blamed }, lane) {
  let painted = -Infinity;
  for (const band of lane.bandsDuring(view.time(0), view.time(view.width))) {
    const [x, width] = extent(view, band.from, band.until, 2);
    if (x + width <= painted + 1) continue;
    painted = x + width;
    tint(pen, colours.band, 0.1, x, 0, width, height);
    tint(pen, colours.band, blamed.has(band) ? 0.34 : 0.16, x, 0, width, LABEL_PX);
    tint(pen, colours.band, 0.9, x, 0, 1, height);
    pen.fillStyle = colours["band-text"];
    if (width > 24) writeWithin(pen, faultLabel(band), Math.max(x, 0) + 5, 9, width - 8);
  }
}

/** Counts by outcome, for each bin that is on show. Bins are of a round length, so that steady traffic looks steady. */
function binned(lane, view) {
  const ms = view.roundLength(BIN_PX);
  const { at, outcome, count } = lane;
  const bins = [];
  for (let [i, stop] = onShow(lane, view); i < stop; ) {
    const from = Math.floor(at[i] / ms) * ms;
    const [counts, first] = [new Uint32Array(OUTCOMES.length), i];
    do counts[outcome[i++]]++;
    while (i < count && at[i] < from + ms);
    bins.push({ extent: extent(view, from, from + ms, 2), counts, total: i - first });
  }
  return bins;
}

/** Stacked bars. An outcome keeps two pixels however rare it is, so that one failure in a million shows. */
function drawBins({ pen, view, colours, height }, lane, top) {
  const bins = binned(lane, view);
  const most = Math.max(2, ...bins.map((bin) => bin.total));
  const room = height - top - 5;
  for (const { extent: [x, width], counts } of bins) {
    let y = height - 3;
    counts.forEach((count, outcome) => {
      const tall = count && Math.max(Math.round((count / most) * room), 2);
      pen.fillStyle = colours[OUTCOMES[outcome]];
      pen.fillRect(x, (y -= tall), Math.min(width - 1, 12), tall);
    });
  }
}

function drawProvider(scene, lane) {
  const { pen, view, colours, height } = scene;
  if (lane.overflowed && lane.at[0] > view.from) {
    const [x, width] = extent(view, 0, lane.at[0], 0);
    tint(pen, colours.muted, 0.1, x, LABEL_PX, width, height);
    pen.fillStyle = colours.muted;
    writeWithin(pen, "older requests are not kept", 8, 35, width - 12);
  }
  drawBands(scene, lane);
  const [first, stop] = [lane.seek(view.time(0) - lane.longest), onShow(lane, view)[1]];
  for (let i = first; i < stop && stop - first <= FEW; i++) {
    const [x, width] = extent(view, lane.at[i], lane.at[i] + lane.took[i], 0);
    tint(pen, colours[OUTCOMES[lane.outcome[i]]], 0.45, x, height - 7, width, 4);
  }
  drawBins(scene, lane, LABEL_PX);
}

/** How far down its lane a call that took so long is drawn. The scale is logarithmic. */
function latencyY(lane, took, height) {
  return height - 7 - (Math.log(took + 1) / Math.log(Math.max(lane.longest, 10) + 1)) * (height - 17);
}

/** A dot for each call, as high as it was slow. Where dots meet, the worst shows. */
function drawClient({ pen, view, colours, height, culprits }, lane) {
  const { at, took, outcome } = lane;
  const rows = Math.ceil(height / CELL_PX);
  lane.rows ??= new Uint8Array(lane.count).map((_, i) => latencyY(lane, took[i], height) / CELL_PX);
  const [first, stop] = onShow(lane, view);
  const [origin, scale, cells] = [view.time(0), view.scale / CELL_PX, new Uint8Array(Math.ceil(view.width / CELL_PX + 1) * rows)];
  const culprit = culprits?.lane === lane ? culprits.flags : null;
  for (let i = first; i < stop; i++) {
    const cell = Math.floor((at[i] - origin) * scale) * rows + lane.rows[i];
    const shown = culprit?.[i] ? FAILED : outcome[i];
    if (shown > cells[cell]) cells[cell] = shown;
  }
  const early = lane.seek(origin - lane.longest);
  for (let i = early; i < stop && stop - early <= FEW; i++) {
    const [x, width] = extent(view, at[i], at[i] + took[i], 0);
    tint(pen, colours[OUTCOMES[outcome[i]]], 0.4, x, lane.rows[i] * CELL_PX, width, CELL_PX);
  }
  const grow = stop - first <= FEW ? 1 : 0;
  cells.forEach((shown, cell) => {
    if (!shown) return;
    pen.fillStyle = colours[OUTCOMES[shown]];
    pen.fillRect(Math.floor(cell / rows) * CELL_PX - grow, (cell % rows) * CELL_PX - grow, CELL_PX + 2 * grow, CELL_PX + 2 * grow);
  });
  if (lane.longest >= 10) writeScale(pen, colours, `slowest ${span(lane.longest)}`, 5, height - 9);
}

/** A figure of a lane's vertical scale. */
function writeScale(pen, colours, text, x, y) {
  tint(pen, colours.card, 0.7, x - 3, y - 7, pen.measureText(text).width + 6, 13);
  pen.fillStyle = colours.muted;
  pen.fillText(text, x, y);
}

/** Commands, contract calls and all else: flags with labels, or bars once there are many. */
function drawOther(scene, lane) {
  const { pen, view, colours, height, labelOf } = scene;
  const [first, stop] = onShow(lane, view);
  if (stop - first > FEW) return drawBins(scene, lane, 2);
  for (let i = first; i < stop; i++) {
    // Labels take turns on two lines.
    const [x, y] = [Math.round(view.x(lane.at[i])), 12 + (i % 2) * 17];
    const room = (i + 2 < stop ? view.x(lane.at[i + 2]) : view.width) - x - 14;
    tint(pen, colours[OUTCOMES[lane.outcome[i]]], 0.4, x, y, 1, height - y);
    pen.beginPath();
    pen.arc(x + 0.5, y, 3.5, 0, 2 * Math.PI);
    pen.fill();
    pen.fillStyle = colours.text;
    if (room > 24) writeWithin(pen, labelOf(lane.line[i]), x + 8, y, room);
  }
}

/** Shades the times of the calls that a failed expectation names, down through every lane. */
function drawCulprits({ pen, view, colours, height, culprits }) {
  if (!culprits) return;
  const { stretches } = culprits;
  for (let x = 0; x < view.width; ) {
    const next = stretches[bisect(stretches.length, (i) => stretches[i].until >= view.time(x))];
    if (!next) break;
    const [left, width] = extent(view, Math.max(next.from, view.time(x)), next.until, 2);
    tint(pen, colours.failed, 0.08, left, 0, width, height);
    x = left + width + 0.4;
  }
}

/** The mark that a pointer means: the worst of those under it, and of these the nearest. */
function markAt(lane, view, x, y, height) {
  const reach = lane.kind === "provider" ? Math.max(6, view.roundLength(BIN_PX) * view.scale) : 6;
  const [first, stop] = [lane.seek(view.time(x - reach)), lane.seek(view.time(x + reach))];
  let [best, least] = [-1, Infinity];
  for (let i = first; i < stop; i++) {
    const across = Math.abs(view.x(lane.at[i]) - x);
    const down = lane.rows ? Math.abs(lane.rows[i] * CELL_PX - y) : lane.kind === "other" ? Math.abs(12 + (i % 2) * 17 - y) / height : 0;
    const distance = across + down - lane.outcome[i] * 2;
    if (distance < least) [best, least] = [i, distance];
  }
  return best;
}

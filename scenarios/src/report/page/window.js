// The stretch of time on show, and its ruler.

const SHORTEST_MS = 10;
const MARGIN_PX = 10;
const ROUND_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
  .concat([1e3, 6e4].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 36e5))
  .concat([1, 2, 5, 10, 30, 100, 365, 1000, 3650, 36500].map((days) => days * 864e5));

class TimeWindow {
  from = 0;
  until = 0;
  /** Of the run. */
  end = 0;
  /** Of a lane, in CSS pixels. */
  width = 0;
  /** While all of a live run is on show, the window grows with it up to this long. */
  growsTo = 5 * 6e4;

  get length() {
    return this.until - this.from;
  }

  /** Pixels for each millisecond. */
  get scale() {
    return Math.max(this.width - 2 * MARGIN_PX, 1) / this.length;
  }

  x(time) {
    return MARGIN_PX + (time - this.from) * this.scale;
  }

  time(x) {
    return this.from + (x - MARGIN_PX) / this.scale;
  }

  show(from, until) {
    const length = Math.min(Math.max(until - from, SHORTEST_MS), this.end);
    this.from = Math.max(0, Math.min((from + until - length) / 2, this.end - length));
    this.until = this.from + length;
  }

  fit() {
    this.growsTo = Infinity;
    this.show(0, this.end);
  }

  /** Shows a stretch with some of what came before and after it. */
  frame(from, until) {
    until = Math.min(until, this.end);
    const around = Math.max((until - from) * 0.3, 2000);
    this.show(from - around, until + around);
  }

  zoom(factor, about = this.until > this.end - 1 && this.from > 0 ? this.until : this.from + this.length / 2) {
    factor = Math.max(factor, SHORTEST_MS / this.length);
    this.show(about - (about - this.from) * factor, about + (this.until - about) * factor);
  }

  pan(ms) {
    this.show(this.from + ms, this.until + ms);
  }

  reveal(time) {
    if (time < this.from || time > this.until) this.pan(time - this.from - this.length / 2);
  }

  /** A window that was at the end of the run stays there. */
  extend(end) {
    end = Math.max(end, 1000);
    const following = this.until > this.end - 1 || end < this.end;
    const length = this.from < 1 ? Math.max(this.length, Math.min(end, this.growsTo)) : this.length;
    this.end = end;
    if (following) this.show(end - length, end);
  }

  /** The shortest round length of time that takes up so many pixels. */
  roundLength(pixels) {
    return ROUND_MS.find((ms) => ms * this.scale >= pixels) ?? ROUND_MS.at(-1);
  }

  ticks() {
    const step = this.roundLength(100);
    const ticks = [];
    for (let time = Math.ceil(this.from / step) * step; time <= this.until; time += step) ticks.push(time);
    return ticks;
  }
}

function drawRuler({ pen, view, colours }) {
  pen.fillStyle = colours.muted;
  for (const time of view.ticks()) {
    const width = pen.measureText(span(time)).width;
    pen.fillText(span(time), Math.max(3, Math.min(view.x(time) - width / 2, view.width - width - 3)), 13);
    pen.fillRect(Math.round(view.x(time)), 23, 1, 5);
  }
}

// The stretch of time on the screen. Times are BigInts, so it is exact at any offset: only
// distances from its start are numbers.

const LEAST_SPAN = 8;
const MARGIN = 0.01;
const EARLIEST = -(2n ** 63n);
const LATEST = 2n ** 63n - 1n;

/**
 * @param {bigint} time
 * @param {bigint} [low]
 * @param {bigint} [high]
 */
export function clampTime(time, low = EARLIEST, high = LATEST) {
  return time < low ? low : time > high ? high : time;
}

/** @param {number} span How much of it may lie beyond each end of the trace. */
export function marginOf(span) {
  return (span * MARGIN) / (1 + 2 * MARGIN);
}

export class Viewport {
  /**
   * @param {bigint} first The trace's first time.
   * @param {bigint} last
   * @param {() => void} onChange
   * @param {bigint} [origin] Times are shown as from this.
   */
  constructor(first, last, onChange, origin = first) {
    this.origin = origin;
    this.first = first;
    this.last = last;
    this.onChange = onChange;
    this.width = 1; // in pixels
    this.widest = Math.max(Number(last - first), LEAST_SPAN) * (1 + 2 * MARGIN);
    this.start = first;
    this.fraction = 0; // of a nanosecond after `start`
    this.span = this.widest;
    this.showAll();
  }

  /** @param {bigint} time */
  xOf(time) {
    return ((Number(time - this.start) - this.fraction) / this.span) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + BigInt(Math.round(this.fraction + (x / this.width) * this.span));
  }

  /**
   * Stays within the trace and its margins.
   * @param {bigint} time
   * @param {number} offset From that time to the left edge.
   * @param {number} span
   */
  place(time, offset, span) {
    this.span = this.allowed(span);
    const margin = marginOf(this.span);
    /** @type {[bigint, number]} */
    let edge = [time, offset];
    if (Number(edge[0] - this.last) + edge[1] > margin - this.span) {
      edge = [this.last, margin - this.span];
    }
    if (Number(edge[0] - this.first) + edge[1] < -margin) edge = [this.first, -margin];
    this.start = edge[0] + BigInt(Math.floor(edge[1]));
    this.fraction = edge[1] - Math.floor(edge[1]);
    this.onChange();
  }

  /** @param {number} span */
  allowed(span) {
    return Math.min(Math.max(span, LEAST_SPAN), this.widest);
  }

  showAll() {
    this.place(this.first, -this.widest, this.widest);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.place(this.start, this.fraction + (pixels / this.width) * this.span, this.span);
  }

  /**
   * @param {number} factor Below 1 to zoom in.
   * @param {number} x This stays where it is.
   */
  zoom(factor, x) {
    const span = this.allowed(this.span * factor);
    this.place(this.start, this.fraction + ((this.span - span) * x) / this.width, span);
  }

  /**
   * @param {bigint} from
   * @param {bigint} to
   * @param {number} [span] By default, they nearly fill it.
   */
  centre(from, to, span = Number(to - from) * 1.25 || this.span / 8) {
    this.place(from, (Number(to - from) - this.allowed(span)) / 2, span);
  }

  /**
   * Moves no more than it takes to see them; or if it may zoom, to see all of them well.
   * @param {bigint} from
   * @param {bigint} to
   * @param {boolean} mayZoom
   */
  reveal(from, to, mayZoom) {
    const LEAST_PIXELS = 6;
    const [left, right] = [this.xOf(from), this.xOf(to)];
    if (mayZoom && to > from && right - left < LEAST_PIXELS) {
      this.centre(from, to, Number(to - from) * 5);
    } else if (mayZoom ? left < 0 || right > this.width : right < 0 || left > this.width) {
      this.centre(from, to, Math.max(this.span, Number(to - from) * 1.25));
    }
  }
}

/**
 * @param {import("./source.js").Outline} outline
 * @param {() => void} onChange
 */
export function viewportOf({ start, end, live }, onChange) {
  return new Viewport(BigInt(start), BigInt(end), onChange, BigInt(live?.origin ?? start));
}

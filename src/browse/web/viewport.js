// A list of equally tall rows, of which only those in view exist.

import { h } from "./dom.js";

const SPARE_ROWS = 6;
/** Browsers cap an element's height. A taller list is scrolled in proportion. */
const TALLEST = 8_000_000;

export class Viewport {
  length = 0;
  /** @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  #rows = h("div", { class: "rows", role: "none" });
  sizer = h("div", { class: "sizer", role: "none" }, this.#rows);

  /**
   * @param {HTMLElement} scroller
   * @param {number} rowHeight as the style sheet has it
   * @param {(index: number) => HTMLElement} draw
   * @param {() => void} [afterDrawing]
   */
  constructor(scroller, rowHeight, draw, afterDrawing) {
    this.scroller = scroller;
    this.rowHeight = rowHeight;
    this.draw = draw;
    this.afterDrawing = afterDrawing;
    scroller.append(this.sizer);
    scroller.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(scroller);
  }

  get pageRows() {
    return Math.max(1, Math.floor(this.scroller.clientHeight / this.rowHeight) - 1);
  }

  /** How many pixels of the list pass for each pixel scrolled. */
  get #gearing() {
    const [whole, view] = [this.length * this.rowHeight, this.scroller.clientHeight];
    return whole > TALLEST ? (whole - view) / (TALLEST - view) : 1;
  }

  /** The first row in view. */
  get top() {
    return Math.floor((this.scroller.scrollTop * this.#gearing) / this.rowHeight);
  }

  /** Draws every row in view afresh. */
  redraw(length = this.length) {
    this.length = length;
    this.sizer.style.height = `${Math.min(length * this.rowHeight, TALLEST)}px`;
    const hadFocus = this.#rows.contains(document.activeElement);
    this.#drawn.clear();
    this.#rows.replaceChildren();
    if (hadFocus) this.scroller.focus({ preventScroll: true });
    this.#render();
  }

  /**
   * Scrolls only if the row is out of view: as little as will do, or else so that it has its surroundings.
   * @param {number} index
   */
  reveal(index, withContext = false) {
    const [view, gearing] = [this.scroller.clientHeight, this.#gearing];
    const [at, from] = [index * this.rowHeight, this.scroller.scrollTop * gearing];
    const margin = withContext ? 2 * this.rowHeight : 0;
    if (at >= from && at + this.rowHeight + margin <= from + view) return;
    const least = at < from ? at : at + this.rowHeight - view;
    this.scroller.scrollTop = (withContext ? at - view / 3 : least) / gearing;
    this.#render();
  }

  /** Rows that stay in view keep their elements, and so any text that is selected in them. */
  #render() {
    const { scrollTop } = this.scroller;
    const first = Math.max(0, this.top - SPARE_ROWS);
    const end = Math.min(this.length, this.top + this.pageRows + 2 + SPARE_ROWS);
    for (const [index, row] of this.#drawn) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#drawn.delete(index);
    }
    /** @type {HTMLElement | null} */
    let next = null;
    for (let index = end - 1; index >= first; index--) {
      const row = this.#drawn.get(index) ?? this.draw(index);
      if (!row.parentNode) this.#rows.insertBefore(row, next);
      this.#drawn.set(index, row);
      next = row;
    }
    this.#rows.style.top = `${scrollTop + first * this.rowHeight - scrollTop * this.#gearing}px`;
    this.afterDrawing?.();
  }
}

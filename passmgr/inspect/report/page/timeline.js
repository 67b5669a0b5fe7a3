// The slider through the events, with its marks, and the present event's sentence.

class Timeline {
  constructor(root, { slide, visit }) {
    adoptParts(this, root, "slider", "ticks", "number", "last", "event", "earlier", "later", "show");
    this.slider.addEventListener("input", () => slide(this.slider.valueAsNumber));
    this.number.addEventListener("change", () => {
      if (Number.isNaN(this.number.valueAsNumber)) this.number.value = this.at;
      else visit(Math.round(this.number.valueAsNumber));
    });
    this.earlier.addEventListener("click", () => visit(this.marked.findLast((n) => n < this.at)));
    this.later.addEventListener("click", () => visit(this.marked.find((n) => n > this.at)));
    this.show.addEventListener("click", () => visit(this.at));
    this.ticks.addEventListener("click", ({ clientX }) => {
      const { left, width } = this.ticks.getBoundingClientRect();
      const distance = (n) => Math.abs(left + width * this.shareOf(n) - clientX);
      if (this.marked.length) visit(this.marked.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
    });
  }

  load(events) {
    this.events = events;
    this.slider.max = this.number.max = events.length - 1;
    this.last.textContent = `of ${events.length - 1}`;
    this.marked = events.flatMap(([, mark], number) => (mark ? [number] : []));
    this.ticks.replaceChildren();
    for (const [mark, top] of [["spill", 0], ["evict", 1]]) {
      const own = this.marked.filter((number) => events[number][1] === mark);
      const d = own.map((number) => `M${this.shareOf(number)} ${top}v1`).join("");
      draw(this.ticks, "path", { class: `tick-${mark}`, d });
    }
  }

  shareOf(number) {
    return (number + 1) / Math.max(this.events.length, 1);
  }

  set(number) {
    this.at = this.slider.value = this.number.value = number;
    this.event.textContent = this.events[number]?.[0] ?? "The function as LLVM handed it over.";
    this.earlier.disabled = !(this.marked[0] < number);
    this.later.disabled = !(this.marked.at(-1) > number);
  }
}

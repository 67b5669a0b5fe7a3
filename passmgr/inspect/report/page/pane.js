// One log's view of the chosen function: the slider, the chart and a value's story.

function element(tag, text, ...before) {
  const node = document.createElement(tag);
  node.append(...before, text);
  return node;
}

// In a list, plain spaces would collapse.
const column = (text, width) => text.padStart(width, "\u00a0") + "\u00a0\u00a0";

class Pane {
  constructor(parent, logName) {
    this.root = parent.appendChild(
      document.getElementById("pane").content.firstElementChild.cloneNode(true));
    this.logName = logName;
    for (const part of ["slider", "event", "values", "telling"]) {
      this[part] = this.root.querySelector(`.${part}`);
    }
    this.chart = new Chart(this.root.querySelector(".chart"));
    this.slider.addEventListener("input", () => this.goTo(this.slider.valueAsNumber));
    this.values.addEventListener("change", () => {
      this.choose(Number(this.values.value));
      this.revealValue();
    });
    this.chart.ranges.addEventListener("click", ({ target }) => {
      this.choose(target.dataset.value === undefined ? null : Number(target.dataset.value));
    });
  }

  show(data) {
    this.data = data;
    for (const part of this.root.querySelectorAll(":scope > div")) part.hidden = !data;
    const heading = `${this.logName}: ${data ? data.summary : "it has no such function"}`;
    Object.assign(this.root.querySelector("h3"), { textContent: heading, title: heading });
    if (!data) return;
    const stories = Object.entries(data.stories).sort(([, a], [, b]) => b.cost - a.cost);
    this.values.replaceChildren();
    for (const [value, story] of stories) {
      this.values.add(new Option(column(figure(story.cost), 6) + story.label, value));
    }
    this.slider.max = data.events.length - 1;
    this.chart.root.scrollTo(0, 0);
    this.value = null;
    this.goTo(data.events.length - 1);
    this.choose(stories.length && stories[0][1].cost > 0 ? Number(stories[0][0]) : null);
    this.revealValue();
  }

  goTo(number) {
    const { data, chart } = this;
    const [sentence, virtual, instruction] = data.events[number] ?? ["", null, null];
    this.slider.value = number;
    this.event.textContent = number < 0
      ? "Before the first event: the function as LLVM handed it over."
      : `Event ${number} of ${data.events.length - 1}: ${sentence}`;
    chart.show(data, stateAfter(data, number));
    chart.highlight(this.value);
    const row = chart.state.rows.findIndex(({ id }) => id === instruction);
    if (row >= 0) chart.reveal([row]);
    else if (virtual !== null) chart.reveal(chart.rowsNaming((key) => key === 3 * virtual));
  }

  // Goes to an event, and tells the story of the value that it is about.
  turnTo(number) {
    this.chart.root.scrollTo(0, 0);
    this.goTo(number);
    this.choose(this.data.originals[this.data.events[number]?.[1]]);
  }

  choose(value) {
    const story = this.data.stories[value];
    this.value = story ? value : null;
    this.values.value = this.value;
    this.chart.highlight(this.value);
    this.telling.replaceChildren();
    this.telling.scrollTop = 0;
    if (!story) {
      this.telling.append(element("p", "Click a range, or choose a value, to read its story."));
      return;
    }
    for (const sentence of story.summary) this.telling.append(element("p", sentence));
    for (const number of story.events) {
      const button = element("button", number);
      button.setAttribute("aria-label", `Go to event ${number}`);
      button.addEventListener("click", () => this.goTo(number));
      this.telling.append(element("p", this.data.events[number][0], button));
    }
  }

  revealValue() {
    const { chart, value } = this;
    if (value === null) return;
    const rows = chart.rowsNaming((key) => chart.valueOf(key) === value);
    const costliest = this.data.stories[value].instruction;
    const best = rows.filter((row) => chart.state.rows[row].id === costliest);
    chart.reveal(best.length ? best : rows);
  }
}

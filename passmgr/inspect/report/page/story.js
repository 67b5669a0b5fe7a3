// What is spilled, and why: the list of values, and the chosen one's story.

class StoryPanel {
  constructor(root, { choose, visit }) {
    adoptParts(this, root, "search", "onlySpilled", "spilledCount", "values", "noValue", "telling");
    this.visit = visit;
    this.list = new Listbox(this.values, choose);
    for (const each of [this.search, this.onlySpilled]) {
      each.addEventListener("input", () => this.fillList());
    }
    this.search.addEventListener("keydown", ({ key }) => {
      const first = this.values.firstElementChild;
      if (key === "Enter" && first) choose(first.key);
    });
  }

  load(data) {
    this.data = data;
    this.stories = Object.entries(data.stories).map(([value, story]) => [Number(value), story])
      .sort(([, a], [, b]) => Boolean(b.fate) - Boolean(a.fate) || b.cost - a.cost);
    const count = this.stories.filter(([, story]) => story.fate).length;
    this.spilledCount.textContent = `the ${count} with spill code`;
    this.search.value = "";
    this.fillList();
  }

  get costliest() {
    return this.stories.find(([, story]) => story.cost > 0)?.[0] ?? null;
  }

  fillList() {
    const wanted = this.search.value.trim().toLowerCase();
    const placeOf = ({ line }) => (line ? `${baseName(line[0])}:${line[1]}` : "");
    const words = ([value, story]) =>
      `%${value} ${story.variables} ${placeOf(story)} ${story.fate}`.toLowerCase();
    const isExact = (entry) => words(entry).split(" ").includes(wanted) && wanted !== "";
    const shown = this.stories
      .filter((entry) => (entry[1].fate || !this.onlySpilled.checked) && words(entry).includes(wanted))
      .sort((a, b) => isExact(b) - isExact(a));
    this.list.fill(shown.map(([value, story]) => [value, element(
      "li", story.fate, element("span", "cost", figure(story.cost)),
      element("span", "label", story.label), element("span", "fate", story.fate),
    )]));
    this.noValue.hidden = shown.length > 0;
  }

  tell(value) {
    const story = this.data.stories[value];
    this.list.select(value);
    this.telling.scrollTop = 0;
    if (!story) {
      const invitation = "Click a range, or choose a value, to read its explanation.";
      this.telling.replaceChildren(element("p", "", invitation));
      return;
    }
    const [first, ...rest] = story.summary;
    const lead = element("p", story.spill === null ? "" : "why", first), ways = element("p", "ways");
    const goal = story.fate === "spilled" ? "spill" : "decision";
    if (story.spill !== null) ways.append(button(`Go to the ${goal}`, () => this.visit(story.spill)));
    const [source, line] = story.line ?? [];
    if (Object.hasOwn(report.sources, source)) ways.append(link("Its source", { source, line }));
    const steps = story.events.map((number) => {
      const go = button(number, () => this.visit(number));
      go.setAttribute("aria-label", `Go to event ${number}`);
      return element("p", "", go, this.data.events[number][0]);
    });
    this.telling.replaceChildren(lead, ways, element("p", "", rest.join(" ")), ...steps);
  }
}

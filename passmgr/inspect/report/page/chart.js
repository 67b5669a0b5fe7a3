// Draws one state: the listing and, beside it, loops, pressure and live ranges.

const ROW = 16, LANE = 12, NARROW_LANE = 8, GAP = 8, PRESSURE = 30, HEAD = 74, LOOP = 5;
const CHUNK = 64;

function draw(parent, tag, attributes, text) {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;
const figure = (value) =>
  Math.abs(value) >= 100 ? value.toFixed(0) : String(Number(value.toPrecision(3)));

// Calls `visit(count, y, height)` for each run of rows with the same count.
function forEachRun(counts, visit) {
  let first = 0;
  for (let row = 1; row <= counts.length; row++) {
    if (counts[row] === counts[first]) continue;
    visit(counts[first], first * ROW, (row - first) * ROW);
    first = row;
  }
}

class Chart {
  constructor(root) {
    this.root = root;
    for (const part of ["names", "bands", "listing", "ranges"]) {
      this[part] = root.querySelector(`.${part}`);
    }
  }

  show(data, state) {
    Object.assign(this, { data, state, x: 4, height: state.rows.length * ROW });
    for (const svg of [this.names, this.bands, this.ranges]) svg.replaceChildren();
    this.drawListing();
    this.drawBands();
    this.drawLoops();
    this.drawPressure();
    this.drawRanges();
    for (const svg of [this.names, this.ranges]) svg.setAttribute("width", this.x);
    for (const svg of [this.bands, this.ranges]) svg.setAttribute("height", this.height);
    this.names.setAttribute("height", HEAD);
    this.mentions = draw(this.bands, "path", { class: "mention" });
  }

  // In chunks, so that the browser lays out only those in sight, yet can search them all.
  drawListing() {
    const { rows } = this.state;
    this.listing.replaceChildren();
    for (let first = 0; first < rows.length; first += CHUNK) {
      const lines = rows.slice(first, first + CHUNK).map((row) => this.rowText(row));
      const chunk = this.listing.appendChild(document.createElement("div"));
      chunk.textContent = lines.join("\n");
      chunk.style.height = `${lines.length * ROW}px`;
    }
  }

  rowText(row) {
    if (row.id === undefined) {
      const next = row.successors.map((block) => `bb.${block}`).join(", ");
      return `bb.${row.block}  frequency ${figure(row.frequency)}${next && " -> " + next}`;
    }
    const text = row.text.replace(/%(\d+)(\.\w+)?/g, (name, number) => {
      const physical = this.state.assignment.get(Number(number));
      return physical ? `${name}(${this.data.physicals[physical][0]})` : name;
    });
    return `${String(row.id).padStart(5)}  ${text}${row.source && "  ; " + row.source}`;
  }

  drawBands() {
    const bands = new Map();
    this.state.rows.forEach((row, index) => {
      const role = row.id === undefined ? "block" : row.role;
      if (role) appendTo(bands, role, box(0, index * ROW, 9999, ROW));
    });
    for (const [role, boxes] of bands) draw(this.bands, "path", { class: role, d: boxes.join("") });
  }

  nameColumn(x, text) {
    const transform = `translate(${x + 10} ${HEAD - 4}) rotate(-90)`;
    return draw(this.names, "text", { transform }, text);
  }

  drawLoops() {
    const deepest = this.state.rows.reduce((most, row) => Math.max(most, row.depth), 0);
    if (!deepest) return;
    const bars = [];
    forEachRun(this.state.rows.map((row) => row.depth), (depth, y, height) => {
      for (let n = 0; n < depth; n++) bars.push(box(this.x + n * LOOP, y, LOOP - 2, height));
    });
    draw(this.ranges, "path", { class: "loop", d: bars.join("") });
    this.nameColumn(this.x - 3, "loops");
    this.x += Math.max(deepest, 2) * LOOP + GAP;
  }

  drawPressure() {
    findPressure(this.data, this.state).forEach((counts, bank) => {
      const [name, capacity] = this.data.banks[bank];
      const peak = counts.reduce((most, count) => Math.max(most, count), 0);
      const unit = PRESSURE / Math.max(peak, capacity), limit = this.x + capacity * unit;
      const within = [], over = [];
      forEachRun(counts, (count, y, height) => {
        if (count) within.push(box(this.x, y, Math.min(count, capacity) * unit, height));
        if (count > capacity) over.push(box(limit, y, (count - capacity) * unit, height));
      });
      draw(this.ranges, "path", { class: "pressure", d: within.join("") });
      draw(this.ranges, "path", { class: "over", d: over.join("") });
      draw(this.ranges, "path", { class: "rule", d: `M${limit} 0v${this.height}` });
      const label = this.nameColumn(this.x + 10, name);
      this.nameColumn(this.x - 2, `peak ${peak}/${capacity}`);
      draw(label, "title", {}, `Pressure: the live values need up to ${peak} of ${capacity}`);
      this.x += PRESSURE + GAP;
    });
  }

  // By key, the [x, width] of each lane that it is drawn in.
  placeRanges() {
    const { data, state } = this, places = new Map(), slots = [], waiting = [];
    const lane = (column) => [this.x + column * LANE + 1.5, LANE - 3];
    for (const key of state.ranges.keys()) {
      const physical = state.assignment.get(numberOf(key));
      if (kindOf(key) === FIXED) places.set(key, [lane(numberOf(key))]);
      else if (kindOf(key) === SLOT) slots.push(key);
      else if (physical) places.set(key, data.physicals[physical][1].map(lane));
      else waiting.push(key);
    }
    for (const name of data.columns) {
      this.nameColumn(this.x, name);
      draw(this.ranges, "path", { class: "rule", d: `M${this.x + LANE / 2} 0v${this.height}` });
      this.x += LANE;
    }
    for (const [name, keys] of [["stack", slots], ["waiting", waiting]]) {
      if (!keys.length) continue;
      const { laneOf, count } = packLanes(keys.sort((a, b) => a - b), state);
      this.x += GAP;
      for (const key of keys) {
        places.set(key, [[this.x + laneOf.get(key) * NARROW_LANE, NARROW_LANE - 2]]);
      }
      this.nameColumn(this.x - 2, name);
      this.x += count * NARROW_LANE;
    }
    this.x += GAP;
    return places;
  }

  drawRanges() {
    const places = this.placeRanges(), marks = [];
    for (const [key, lanes] of places) {
      const d = this.state.ranges.get(key).flatMap(([from, to]) =>
        lanes.map(([x, width]) => box(x, from * ROW + 0.5, width, (to - from) * ROW - 1))).join("");
      const value = this.valueOf(key);
      if (value === null) {
        draw(this.ranges, "path", { class: "fixed", d });
        continue;
      }
      const range = draw(this.ranges, "path", { class: `range c${value % 8}`, d });
      range.dataset.value = value;
      const piece = (kindOf(key) === SLOT ? "slot " : "%") + numberOf(key);
      const label = this.data.stories[value]?.label ?? `%${value}`;
      draw(range, "title", {}, piece === `%${value}` ? label : `${piece}, of ${label}`);
    }
    this.state.rows.forEach((row, index) => {
      const y = (index + 0.5) * ROW;
      const lanesOf = (keys) => keys.flatMap((key) => kindOf(key) === FIXED ? [] : places.get(key));
      for (const [x, width] of lanesOf(row.uses)) marks.push(box(x, y - 2, width, 1.5));
      for (const [x, width] of lanesOf(row.defs)) {
        marks.push(`M${x + width / 2} ${y + 1}a2 2 0 1 1 -0.01 0z`);
      }
    });
    draw(this.ranges, "path", { class: "marks", d: marks.join("") });
  }

  valueOf(key) {
    if (kindOf(key) === FIXED) return null;
    return (kindOf(key) === SLOT ? this.data.slot_values : this.data.originals)[numberOf(key)];
  }

  // Marks a value's ranges and the rows that name it.
  highlight(value) {
    this.ranges.classList.toggle("has-choice", value !== null);
    for (const range of this.ranges.querySelectorAll(".range")) {
      range.classList.toggle("chosen", Number(range.dataset.value) === value);
    }
    const rows = value === null ? [] : this.rowsNaming((key) => this.valueOf(key) === value);
    this.mentions.setAttribute("d", rows.map((row) => box(0, row * ROW, 4, ROW)).join(""));
  }

  rowsNaming(isWanted) {
    return this.state.rows.flatMap((row, index) =>
      row.uses.some(isWanted) || row.defs.some(isWanted) ? [index] : []);
  }

  // Scrolls to the first of these rows, unless one of them is in sight.
  reveal(rows) {
    const top = this.root.scrollTop, room = this.root.clientHeight - HEAD;
    const isInSight = (row) => row * ROW >= top && (row + 1) * ROW <= top + room;
    if (rows.length && !rows.some(isInSight)) this.root.scrollTop = rows[0] * ROW - room / 2;
  }
}

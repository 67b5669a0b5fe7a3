// A function as it stood after one event: its rows, and where each value is live.
// `timeline.py` describes the data.

const VIRTUAL = 0, SLOT = 1, FIXED = 2;
const kindOf = (key) => key % 3;
const numberOf = (key) => Math.floor(key / 3);

function stateAfter(data, event) {
  const rows = [], blocks = [];
  data.blocks.forEach(([frequency, depth, successors, start, instructions], number) => {
    const first = rows.length;
    rows.push({ block: number, depth, frequency, successors, place: start, uses: [], defs: [] });
    for (const [id, erased, own, line, versions] of instructions) {
      const version = versions.findLast(([since]) => since <= event);
      if (!version || (erased !== null && erased <= event)) continue;
      const [, text, role, uses, defs] = version;
      const isAdded = own < 0, place = isAdded ? rows.at(-1).place : own;
      rows.push({ block: number, depth, id, isAdded, place, line, text, role, uses, defs });
    }
    blocks.push({ first, end: rows.length, successors, predecessors: [], liveOut: [] });
  });
  blocks.forEach((block, number) => {
    for (const successor of block.successors) blocks[successor].predecessors.push(number);
  });
  const assignment = new Map();
  for (const [since, virtual, physical] of data.assignments) {
    if (since <= event) assignment.set(virtual, physical);
  }
  findLiveOuts(rows, blocks);
  return { rows, assignment, ranges: findRanges(rows, blocks) };
}

function appendTo(map, key, item) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(item);
}

// Walks back from each use that its block does not define. Fixed registers stay in their block.
function findLiveOuts(rows, blocks) {
  const exposed = new Map();
  blocks.forEach((block, number) => {
    block.defined = new Set();
    for (const row of rows.slice(block.first, block.end)) {
      for (const key of row.uses) {
        if (kindOf(key) !== FIXED && !block.defined.has(key)) appendTo(exposed, key, number);
      }
      for (const key of row.defs) block.defined.add(key);
    }
  });
  for (const [key, pending] of exposed) {
    while (pending.length) {
      for (const number of blocks[pending.pop()].predecessors) {
        const block = blocks[number];
        if (block.liveOut.at(-1) === key) continue;
        block.liveOut.push(key);
        if (!block.defined.has(key)) pending.push(number);
      }
    }
  }
}

// By key, the [from, to] of each live stretch in rows, in order. Row n acts at n + 0.5.
function findRanges(rows, blocks) {
  const ranges = new Map();
  const add = (key, from, to) => {
    const later = ranges.get(key)?.at(-1);
    if (later && later[0] <= to) later[0] = from;
    else appendTo(ranges, key, [from, to]);
  };
  for (const block of [...blocks].reverse()) {
    const liveUntil = new Map(block.liveOut.map((key) => [key, block.end]));
    for (let index = block.end - 1; index > block.first; index--) {
      for (const key of rows[index].defs) {
        add(key, index + 0.5, liveUntil.get(key) ?? index + 0.75);
        liveUntil.delete(key);
      }
      for (const key of rows[index].uses) {
        if (!liveUntil.has(key)) liveUntil.set(key, index + 0.5);
      }
    }
    for (const [key, until] of liveUntil) add(key, block.first, until);
  }
  for (const stretches of ranges.values()) stretches.reverse();
  return ranges;
}

// Puts ranges side by side in as few lanes as first fit gives. Returns the lane of each key.
function packLanes(keys, state) {
  const lanes = [], laneOf = new Map();
  for (const key of keys) {
    const cells = state.ranges.get(key).map(([from, to]) => [2 * from, Math.ceil(2 * to)]);
    let lane = lanes.findIndex((taken) =>
      cells.every(([from, to]) => !taken.subarray(from, to).includes(1)));
    if (lane < 0) lane = lanes.push(new Uint8Array(2 * state.rows.length)) - 1;
    for (const [from, to] of cells) lanes[lane].fill(1, from, to);
    laneOf.set(key, lane);
  }
  return { laneOf, count: lanes.length };
}

// The whole build: its costliest functions, values and lines; and the source with those costs.

const TOP = 15;

// The first cells are figures.
function table(title, figures, head, rows) {
  if (!rows.length) return "";
  const cells = (tag, items) =>
    element("tr", "", ...items.map((item, n) => element(tag, n < figures ? "cost" : "", item)));
  return element("section", "", element("h3", "", title),
    element("table", "", cells("th", head), ...rows.map((row) => cells("td", row))));
}

function meter(share) {
  const bar = element("span", "meter", `${(100 * share).toFixed(1)}%`);
  bar.style.setProperty("--share", `${100 * share}%`);
  return bar;
}

const functionLink = (id, view) => link(functionsById.get(id).short, { function: id, ...view });

function drawOverview(root) {
  const costHeads = isComparison ? report.logs : ["cost"], total = report.totals.at(-1) || 1;
  const calls = report.has_profile ? ["calls"] : [];
  const functions = report.functions.filter((each) => each.cost).slice(0, TOP).map((each) => [
    ...each.scores.map(figure), meter(each.scores.at(-1) / total),
    ...calls.map(() => figure(each.calls ?? 0)), functionLink(each.id),
  ]);
  const values = report.values.map(([cost, id, value, why]) =>
    [figure(cost), functionLink(id, { values: report.logs.map(() => value) }), why]);
  const lines = report.lines.slice(0, TOP).map(([source, line, costs, id]) => {
    const place = `${baseName(source)}:${line}`, isEmbedded = Object.hasOwn(report.sources, source);
    return [...costs.map(figure), isEmbedded ? link(place, { source, line }) : place, functionLink(id)];
  });
  const head = [...costHeads, "share", ...calls, "function"];
  root.replaceChildren(
    element("div", "columns",
      table(isComparison ? "Functions by change" : "Functions", head.length - 1, head, functions),
      table("Lines by their spill code", costHeads.length, [...costHeads, "line", "mostly in"], lines)),
    table(`Spilled and rematerialised values${isComparison ? " of " + report.logs[1] : ""}`, 1,
      ["cost", "function", "why"], values));
}

function drawSource(root, name, text, wanted) {
  const own = report.lines.filter(([source]) => source === name);
  const costs = new Map(own.map(([, line, ...rest]) => [line, rest]));
  const most = peakOf(own.map(([, , each]) => Math.max(...each))) || 1;
  const rows = document.createDocumentFragment();
  text.forEach((content, index) => {
    const [cost, id] = costs.get(index + 1) ?? [];
    const paid = element("span", "cost", cost ? link(cost.map(figure).join(" → "), { function: id }) : "");
    if (cost) paid.style.setProperty("--share", `${(100 * Math.max(...cost)) / most}%`);
    const look = `${cost ? "costly" : ""} ${index + 1 === wanted ? "wanted" : ""}`.trim();
    rows.append(element("div", look, paid, element("span", "line", index + 1), content));
  });
  root.replaceChildren(rows);
  root.querySelector(".wanted")?.scrollIntoView({ block: "center" });
}

// The list of functions. Typing only narrows it; Enter opens the best match.

class FunctionList {
  constructor(open) {
    this.list = new Listbox(byId("functions"), open);
    for (const id of ["filter", "onlyChanged"]) byId(id).addEventListener("input", () => this.fill());
    byId("filter").addEventListener("keydown", ({ key }) => {
      const first = byId("functions").firstElementChild;
      if (key === "Enter" && first) open(first.key);
    });
    const changed = report.functions.filter((each) => each.is_changed).length;
    byId("changedCount").textContent = `only the ${changed} changed`;
    byId("changed").hidden = !isComparison;
    this.fill();
  }

  fill() {
    const typed = byId("filter").value.trim(), wanted = typed.toLowerCase();
    const names = (each) => [each.id, each.name, each.label, each.short, each.bare];
    const closeness = (each) => Math.max(...names(each).map((name) =>
      name === typed ? 3 : name.endsWith(`::${typed}`) ? 2 : Number(name.toLowerCase() === wanted)));
    const matches = report.functions.filter((each) =>
      (each.is_changed || !byId("onlyChanged").checked) &&
      names(each).some((name) => name.toLowerCase().includes(wanted)));
    if (typed) matches.sort((a, b) => closeness(b) - closeness(a));
    this.list.fill(matches.map((each) => [each.id, this.rowOf(each)]));
    if (typed) byId("functions").scrollTop = 0;
    const order = isComparison ? "By change in cost" : report.has_profile ? "By executed cost" : "By cost";
    byId("order").textContent = matches.length ? order : `No function matches${typed && ` “${typed}”`}.`;
  }

  rowOf({ cost, short, label, is_changed: isChanged }) {
    const isSame = isComparison && !isChanged, sign = cost > 0 ? "+" : cost ? "" : "±";
    const amount = isSame ? "same" : (isComparison ? sign : "") + figure(cost);
    const cells = [element("span", "cost", amount), element("span", "label", short)];
    return Object.assign(element("li", isSame ? "same" : "", ...cells), { title: label });
  }
}

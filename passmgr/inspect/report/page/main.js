// The list of functions. A function's data stays compressed until it is chosen.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const panes = report.logs.map((name) => new Pane(byId("panes"), name));
const isComparison = panes.length > 1;
let current = null;

async function unpack(text) {
  if (text === null) return null;
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

async function showFunction(index) {
  const wanted = (current = report.functions[index]);
  const sides = await Promise.all(wanted.sides.map(unpack));
  if (current !== wanted) return;
  panes.forEach((pane, side) => pane.show(sides[side]));
  byId("parting").hidden = !wanted.parting;
  Object.assign(byId("name"), { textContent: wanted.label, title: wanted.name });
}

function listFunctions() {
  const wanted = byId("filter").value.toLowerCase(), list = byId("functions");
  list.replaceChildren();
  report.functions.forEach(({ name, label, cost }, index) => {
    if (!`${name} ${label}`.toLowerCase().includes(wanted)) return;
    const sign = isComparison && cost > 0 ? "+" : "";
    const option = new Option(column(sign + figure(cost), 7) + label, index);
    option.title = label;
    list.add(option);
  });
  if (!list.length) return;
  list.selectedIndex = 0;
  showFunction(list.value);
}

function fitListing() {
  const width = byId("wide").checked ? "150ch" : isComparison ? "30ch" : "66ch";
  document.documentElement.style.setProperty("--listing", width);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const setDark = (isDark) => document.documentElement.classList.toggle("dark", isDark);
prefersDark.addEventListener("change", () => setDark(prefersDark.matches));
byId("theme").addEventListener("click", () => setDark(undefined));
byId("wide").addEventListener("change", fitListing);
byId("filter").addEventListener("input", listFunctions);
byId("functions").addEventListener("change", ({ target }) => showFunction(target.value));
byId("parting").addEventListener("click", () => {
  panes.forEach((pane, side) => pane.turnTo(current.parting[side] ?? pane.data.events.length - 1));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("filter")) return;
  event.preventDefault();
  byId("filter").focus();
});

byId("summary").textContent = report.summary;
byId("order").textContent = isComparison ? "By change in cost" : "By cost";
byId("panes").hidden = !report.functions.length;
document.body.classList.toggle("comparison", isComparison);
setDark(prefersDark.matches);
fitListing();
listFunctions();

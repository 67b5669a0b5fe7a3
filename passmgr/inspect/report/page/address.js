// The view is in the address, so it can be reloaded, sent, and gone back to.
// It is {function, events, values} with one event and value for each log, {source, line}, or {}.

const address = {
  read() {
    const query = new URLSearchParams(location.hash.slice(1));
    const numbers = (name) => (query.get(name) ?? "").split(",")
      .map((text) => (text === "none" ? null : /^-?\d+$/.test(text) ? Number(text) : undefined));
    return {
      function: query.get("function"), events: numbers("event"), values: numbers("value"),
      source: query.get("source"), line: numbers("line")[0], isEmpty: !location.hash.slice(1),
    };
  },

  of(view) {
    if (view.source) return `#${new URLSearchParams({ source: view.source, line: view.line })}`;
    if (view.function === undefined) return "#overview";
    const text = (numbers) => numbers.map((each) => (each === null ? "none" : each)).join(",");
    const event = view.events ? `&event=${text(view.events)}` : "";
    const value = view.values ? `&value=${text(view.values)}` : "";
    return `#${new URLSearchParams({ function: view.function })}${event}${value}`;
  },

  // A step is a place to go back to.
  step(view) {
    clearTimeout(this.timer);
    if (this.of(view) !== location.hash) history.pushState(null, "", this.of(view));
  },

  // Browsers refuse to do this hundreds of times in a row, as a held key would.
  amend(view) {
    clearTimeout(this.timer);
    const write = () => {
      this.written = performance.now();
      history.replaceState(null, "", this.of(view));
    };
    if (performance.now() - this.written < 80) this.timer = setTimeout(write, 80);
    else write();
  },
};

const link = (text, view) => Object.assign(element("a", "", text), { href: address.of(view) });

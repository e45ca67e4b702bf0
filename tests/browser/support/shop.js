// A service with as many faults as a test asks for. Each route has one, and all of a kind share a sink.

const THINGS = ["order", "invoice", "customer", "refund", "coupon", "parcel", "review", "basket", "payout", "voucher"];
const STORE = "shop/store.py";
const KINDS = [
  ["fetch", "BLOCKER", "CWE-639", "Any account can read another's THING", "return TABLES[table].get(value)"],
  ["fetch", "BLOCKER", "CWE-639", "Any account can read another's THING", "return TABLES[table].get(value)"],
  ["search", "BLOCKER", "CWE-89", "The THING search joins its input into SQL", "return run(QUERY % (table, value))"],
  ["leave", "WARNING", "CWE-601", "The THING page redirects to any address", "return Redirect(value, table)"],
  ["explain", "INFO", "CWE-209", "The THING page's error shows a table's name", "return Error(table + value)"],
].map(([call, severity, cwe, title, sink]) => ({ call, severity, cwe, title, sink }));

/** Ten routes to a file. The route with this number has the same fault in every tree. */
export function route(number) {
  const [kind, page] = [KINDS[number % KINDS.length], Math.floor(number / 10)];
  const thing = THINGS[page % THINGS.length];
  const name = `${kind.call}_${thing}_${number}`;
  return {
    ...kind,
    name,
    title: kind.title.replace("THING", thing),
    path: `shop/routes/${thing}s_${page}.py`,
    source: `value = request.args["${thing}_${number}"]`,
    fault: `return store.${kind.call}("${thing}s_${number}", value)`,
  };
}

/** Writes the routes from 0 up to this number, without those that `mended` lists. */
export function writeShop(repo, routes, mended = []) {
  const sinks = new Map(KINDS.map(({ call, sink }) => [call, `def ${call}(table, value):\n    ${sink}\n`]));
  const files = new Map([[STORE, [...sinks.values()].join("\n\n")]]);
  for (let number = 0; number < routes; number++) {
    const { path, name, source, fault } = route(number);
    const body = `    ${source}\n    ${mended.includes(number) ? "return None" : fault}\n`;
    files.set(path, `${files.get(path) ?? "from shop import store\n"}\n\ndef ${name}(request):\n${body}`);
  }
  files.forEach((text, path) => repo.write(path, text));
}

/** The arguments of `record_finding` for each fault in a file's text. */
export function findingsIn(text) {
  return [...text.matchAll(/return store\.\w+\("[a-z]+_(\d+)"/g)].map(([, number]) => {
    const { path, name, severity, cwe, title, source, fault, sink } = route(Number(number));
    const locations = [
      { role: "source", path, line: 1, quote: source },
      { role: "step", path, line: 1, quote: fault },
      { role: "sink", path: STORE, line: 1, quote: sink },
    ];
    const words = { summary: `${title}, through \`${name}\`.`, trace: `request → ${name} → the store` };
    return {
      path,
      line: 1,
      quote: fault,
      cause: name,
      severity,
      cwe,
      title,
      locations,
      ...words,
      reproduction: "Ask.",
    };
  });
}

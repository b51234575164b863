// Nested things as trees that fold: any JSON value, and a contract's calls.

const BRANCHES_SHOWN = 200;
const LEVELS_OPEN = 3;

/** A node whose children are made when it is first opened. */
function branch(summary, children, open) {
  const node = element("details", element("summary", summary));
  const fill = () => node.children.length === 1 && node.append(children());
  node.ontoggle = fill;
  node.open = open;
  if (open) fill();
  return node;
}

/** A list that shows its first items, and the rest on demand. */
function branches(items, render) {
  const list = element("ul.tree");
  const extend = (from) => {
    list.append(...items.slice(from, from + BRANCHES_SHOWN).map((item) => element("li", render(item))));
    const left = items.length - from - BRANCHES_SHOWN;
    if (left <= 0) return;
    const more = element("li", button("link", () => (more.remove(), extend(from + BRANCHES_SHOWN)), `${figure(left)} more`));
    list.append(more);
  };
  extend(0);
  return list;
}

function valueTree(value, level = 0) {
  return branches(Object.entries(value), ([key, item]) => {
    const flat = !isObject(item) || (Object.values(item).every((part) => !isObject(part)) && plain(item).length < 28);
    if (flat) return [element("span.key", `${key}: `), plain(item, 1)];
    return branch(element("span.key", key), () => valueTree(item, level + 1), level < LEVELS_OPEN);
  });
}

const listed = (items) => (Array.isArray(items) ? items : []);

/** `auction.bid(alice, 5)`. */
function signature(call) {
  return `${plain(call.contract)}.${plain(call.method)}(${plain(listed(call.args))})`;
}

/** A `contract` event, or one of the calls within it. */
function callTree(call, level = 0) {
  const line = (key, text, tone = "") => () => element(`span${tone}`, element("span.key", `${key} `), text);
  const { result, error, expected } = call;
  const lines = [
    ...listed(call.actions).map((action) => line("action", plain(action))),
    ...listed(call.logs).map((log) => line("log", plain(log))),
    ...listed(call.calls).map((inner) => () => callTree(inner, level + 1)),
    ...listed(call.events).map((event) => line("event", `${plain(event.data)} from ${plain(event.by)}`)),
    result !== undefined && line("returns", plain(result, 1)),
    error && line("fails", `${plain(error.name)}: ${plain(error.message)}${error.at ? ` (${plain(error.at)})` : ""}`, ".error"),
    expected && line("expected", plain(expected)),
  ].filter(Boolean);
  const title = element("b", signature(call));
  return lines.length > 0 ? branch(title, () => branches(lines, (make) => make()), level < 2 * LEVELS_OPEN) : title;
}

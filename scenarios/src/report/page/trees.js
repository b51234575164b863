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

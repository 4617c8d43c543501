// The part of the page's script that draws the tree of scopes.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_tree_script[] = R"js(
// Waits can dwarf the work, above all where the host runs ahead, so they are drawn on request.
const withGaps = el('input', {type: 'checkbox', id: 'with-gaps', onchange: drawScopes});
const withDelay = el('input', {type: 'checkbox', id: 'with-delay', onchange: drawScopes});

const search = el('input', {type: 'search', id: 'search', placeholder: 'Search scopes and kernels',
                            ariaLabel: 'Search scopes and kernels', oninput: drawScopes});

function barParts(row) {
  const gap = cause => !withGaps.checked ? 0 : (row.gap_causes?.[cause + '_ns'] ?? 0) +
    (cause == 'other_process' ? row.preempted_ns ?? 0 : 0);
  const delay = cause => withDelay.checked ? row.delay_causes?.[cause + '_ns'] ?? 0 : 0;
  const unsplit = withGaps.checked && !row.gap_causes ? row.gaps_ns ?? 0 : 0;
  return report.source == 'cupti'
    ? [['busy', row.busy_ns], ...causes.map(c => [c, gap(c) + delay(c)]), ['idle', unsplit, 'gaps']]
    : [row.elapsed_ns != null ? ['other', row.elapsed_ns, 'elapsed'] : ['host', row.host_ns]];
}
let barScale = 1;

function bar(parts, scale, className = 'bar') {
  return el('div', {className}, parts.filter(([, ns]) => ns > 0).map(([className, ns, label]) =>
    el('div', {className, title: `${label ?? className} ${time(ns)}`,
               style: `width: ${100 * ns / scale}%`})));
}

// A column is [heading, a row's value, its format].
const columns = [['scope', row => row.path.at(-1) ?? ''], ...layout.columns.map(fromLayout)];
const scopes = el('table', {id: 'scopes'});
const roots = [];
const above = [];
for (const row of report.scopes) {
  while (above.length && above.at(-1).row.path.length >= row.path.length) above.pop();
  const node = {row, children: []};
  (above.at(-1)?.children ?? roots).push(node);
  above.push(node);
}
let sort = null;

// A large tree starts folded below the levels that fit a screen or two.
const screenful = 60;
for (let level = roots, shown = roots.length; level.length;) {
  const below = level.flatMap(node => node.children);
  shown += below.length;
  if (shown > screenful) for (const node of level) node.folded = true;
  level = below;
}

// Marks the scopes that match the search, and their ancestors.
function mark(nodes, text) {
  const has = name => name.toLowerCase().includes(text);
  for (const node of nodes) {
    node.found = mark(node.children, text) || has(path(node.row)) ||
      node.row.kernels.some(k => has(k.name));
  }
  return nodes.some(node => node.found);
}

function sorted(nodes) {
  if (!sort) return nodes;
  return [...nodes].sort((x, y) => {
    const a = sort.column[1](x.row), b = sort.column[1](y.row);
    if (a == null || b == null) return (a == null) - (b == null);
    return (a < b ? -1 : a > b ? 1 : 0) * (sort.descending ? -1 : 1);
  });
}

function button(className, id, text, expanded, action) {
  const onclick = () => { action(); drawScopes(); document.getElementById(id)?.focus(); };
  return el('button', {className, id, ariaExpanded: expanded, onclick}, text);
}

function figure(row, [name, value, format]) {
  const measurable = report.source == 'cupti' && !row.reason;
  const applies = name == 'host' ? row.calls > row.replayed_calls
    : name == 'calls' ? row.calls > 0 : value(row) != null || !measurable;
  return el('td', {title: value(row) == null && (row.reason ?? report.reason) || ''},
    applies ? format(value(row)) : '-');
}

function drawRows(nodes, depth) {
  const found = sorted(nodes.filter(node => node.found));
  const most = nodes.whole ? Infinity : screenful;
  // Of many siblings that are not sorted, the busiest are listed.
  const weight = ({row}) => row.busy_ns ?? row.elapsed_ns ?? row.host_ns;
  const listed = new Set(
    (sort ? found : [...found].sort((a, b) => weight(b) - weight(a))).slice(0, most));
  for (const node of found.filter(node => listed.has(node))) {
    const {row} = node;
    const id = scopes.childElementCount;
    scopes.append(el('tr', {className: 'scope'},
      el('td', {}, el('div', {className: 'label', style: `margin-left: ${Math.min(depth, 12)}em`},
        node.children.length && !search.value
          ? button('fold', 'fold' + id, node.folded ? '\u25b8' : '\u25be', !node.folded,
                   () => node.folded = !node.folded)
          : el('span', {className: 'fold'}),
        button('name', 'name' + id, row.path.at(-1), !!node.open, () => node.open = !node.open),
        row.rows > 1 && el('span', {className: 'quiet'}, `\u00a0(${row.rows})`))),
      columns.slice(1).map(column => figure(row, column)),
      el('td', {}, bar(barParts(row), barScale))));
    if (node.open) {
      scopes.append(el('tr', {className: 'details'},
        el('td', {colSpan: columns.length + 1}, details(row))));
    }
    if (!node.folded || search.value) drawRows(node.children, depth + 1);
  }
  if (found.length <= most) return;
  scopes.append(el('tr', {}, el('td', {colSpan: columns.length + 1},
    button('more', 'more' + scopes.childElementCount, `show ${found.length - most} more`, null,
           () => nodes.whole = true))));
}

function drawScopes() {
  mark(roots, search.value.toLowerCase());
  barScale = Math.max(1, ...report.scopes.map(row =>
    barParts(row).reduce((sum, [, ns]) => sum + ns, 0)));
  scopes.replaceChildren(el('tr', {}, columns.map(column => {
    const chosen = sort?.column == column;
    const descending = chosen ? !sort.descending : column != columns[0];
    return el('th', {ariaSort: chosen ? sort.descending ? 'descending' : 'ascending' : null},
      button('', 'sort-' + column[0], column[0], null, () => sort = {column, descending}));
  }), el('th', {}, `0 to ${time(barScale)}`)));
  drawRows(roots, 0);
}
)js";

}  // namespace output
BUSYTIME_END_DETAIL

// The script that draws the HTML report. It builds nodes and never parses markup, so a user's text
// cannot turn into HTML.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_script[] = R"js(
'use strict';
const report = JSON.parse(document.getElementById('data').textContent);
const layout = JSON.parse(document.getElementById('layout').textContent);
const causes = ['host', 'dependency', 'contention', 'launch', 'other'];
const shortNames = new Map(report.kernels.map(k => [k.name, k.short_name]));
const short = name => shortNames.get(name) ?? name;

const controls = /[\0-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff]/g;
const visible = text => String(text).replace(controls, c =>
  c == '\n' ? '\\n' : c == '\t' ? '\\t' : '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  if (node.title) node.title = visible(node.title);
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false) continue;
    node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}
const line = (className, ...children) => el('p', {className}, children);

function inUnits(value, step, units) {
  if (value == null) return 'n/a';
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; ++unit) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return value ? value.toFixed(decimals) + ' ' + units[unit] : '0';
}
const time = ns => inUnits(ns, 1000, ['ns', 'us', 'ms', 's']);
const bytes = n => inUnits(n, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']);
const rate = n => inUnits(n, 1000, ['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s']);
const percent = share => share == null ? 'n/a' : (share * 100).toFixed(1) + '%';
// A figure of the layout as [label, a row's value, its format].
const fromLayout = ({label, group, key, format}) => [label,
  row => (group ? row[group] : row)?.[key],
  value => value == null ? 'n/a' : {String, time, bytes, percent}[format](value)];
const path = row => row.path.join('/');
const place = row => row.file ? `${row.file}:${row.line}` : '';
const stream = s => (s.id || s.name ? `stream ${s.id}` : 'other streams') +
  (s.name ? ` (${s.name})` : '') + (report.devices.length > 1 ? `, GPU ${s.device}` : '');
const kernel = name => el('span', {title: name}, short(name));

// A column is [heading, a row's cell].
function table(heading, title, rows, columns) {
  return rows.length > 0 && [el(heading, {}, title), el('table', {},
    el('tr', {}, columns.map(([name]) => el('th', {}, name))),
    rows.map(row => el('tr', {}, columns.map(([, cell]) => el('td', {}, cell(row))))))];
}
const timed = (name, key = name + '_ns') => [name, row => time(row[key])];
const counted = name => [name, row => row[name]];
const statistics = [['share', row => percent(row.share)], timed('total', 'sum_ns'),
  counted('calls'), ...['average', 'median', 'min', 'max', 'stddev'].map(name => timed(name))];

function summaries(heading, of) {
  const launches = of.kernels.flatMap(k => k.launches.map(launch => ({...launch, name: k.name})));
  const memory = of.unified_memory;
  const slowed = launch => launch.slowed_by_tracing;
  const greenContexts = launches.some(l => l.multiprocessors != null)
    ? [['SMs', l => l.multiprocessors == null ? 'all' : `${l.multiprocessors} (green context)`]]
    : [];
  return [
    table(heading, 'Kernels', of.kernels,
      [['kernel', k => [kernel(k.name), k.launches.some(slowed) && ' *']], ...statistics]),
    launches.some(slowed) && line('quiet', '* ', layout.slowed_note),
    table(heading, 'Launches', launches, [['kernel', l => [kernel(l.name), slowed(l) && ' *']],
      counted('calls'),
      timed('total', 'sum_ns'), ['grid', l => l.grid.join('x')], ['block', l => l.block.join('x')],
      counted('registers'), ['shared', l => bytes(l.static_shared_bytes + l.dynamic_shared_bytes)],
      ...greenContexts,
      ['waves', l => l.waves?.toFixed(2) ?? 'n/a'], ['occupancy', l => percent(l.occupancy)],
      counted('limiter')]),
    table(heading, 'Copies and memsets', of.copies, [['kind', c => `${c.kind} ${c.memory}`],
      ...statistics, ['bytes', c => bytes(c.bytes)], ['bandwidth', c => rate(c.bytes_per_second)],
      timed('host')]),
    table(heading, 'API calls', of.api.filter(a => !a.startup), [counted('name'), ...statistics]),
    table(heading, 'Start-up', of.api.filter(a => a.startup),
      [counted('name'), ...statistics.slice(1, 3)]),
    memory && [
      el(heading, {}, 'Unified memory', memory.estimate && ' (an estimate, by overlap in time)'),
      line('', `GPU fault groups: ${memory.gpu_fault_groups} (${time(memory.gpu_fault_ns)}); `,
        `CPU faults: ${memory.cpu_faults}; thrashing: ${memory.thrashing}; `,
        `evictions: ${memory.evictions}`),
      table('h3', 'Migrations (not part of busy)', memory.migrations,
        [['migration', m => `${m.direction} ${m.cause}`], counted('count'),
         ['bytes', m => bytes(m.bytes)], timed('time', 'ns')])],
    of.unified_memory_reason &&
      [el(heading, {}, 'Unified memory'), line('', 'unavailable: ', of.unified_memory_reason)]];
}

function timeline(call) {
  if (!call?.slices.length) return null;
  const begin = call.slices.reduce((t, s) => Math.min(t, s.start_ns), Infinity);
  const length = call.slices.reduce((t, s) => Math.max(t, s.end_ns - begin), 1);
  const streams = new Map();
  for (const s of call.slices) {
    const label = s.cause ?? short(report.names[s.name] ?? s.kind);
    const box = el('div', {className: s.cause ?? 'busy',
                           title: `${label}: ${time(s.end_ns - s.start_ns)}`}, label);
    box.style.left = 100 * (s.start_ns - begin) / length + '%';
    box.style.width = 100 * (s.end_ns - s.start_ns) / length + '%';
    if (!streams.has(s.stream)) streams.set(s.stream, []);
    const lanes = streams.get(s.stream);
    let lane = lanes.find(l => l.end <= s.start_ns);
    if (!lane) lanes.push(lane = {node: el('div', {className: 'lane'})});
    lane.end = s.end_ns;
    lane.node.append(box);
  }
  return el('div', {className: 'timeline'},
    el('h3', {}, `Slowest call: span ${time(call.span_ns)}, busy ${time(call.busy_ns)}`,
      call.truncated && ' (only its start was kept)'),
    [...streams].map(([index, lanes]) =>
      [line('quiet', stream(report.streams[index] ?? {})), lanes.map(lane => lane.node)]),
    el('div', {className: 'axis quiet'},
      [0, 1, 2, 3, 4].map(i => el('span', {}, time(length * i / 4)))));
}

function details(row) {
  const work = [['scope', path], ['kernel', other => kernel(other.kernel)], timed('time', 'ns')];
  const waits = [['gaps', row.gap_causes], ['delay', row.delay_causes]].filter(w => w[1]);
  const each = row.busy_per_call;
  return [
    line('quiet', [path(row), place(row)].filter(Boolean).join(', ')),
    row.reason && line('alert', row.reason),
    ['open', 'partial', 'replayed'].map(kind =>
      row[kind + '_calls'] > 0 && line('', `${kind} calls: ${row[kind + '_calls']}`)),
    line('', layout.details.map(fromLayout)
      .map(([label, value, format]) => `${label} ${format(value(row))}`).join(', '),
      each && '; busy per call: ' + ['min', 'median', 'p95', 'p99', 'max']
        .map(n => `${n} ${time(each[n + '_ns'])}`).join(', ')),
    timeline(row.slowest),
    table('h3', 'Causes', waits,
      [['wait', w => w[0]], ...causes.map(c => [c, w => time(w[1][c + '_ns'])])]),
    table('h3', 'Waited behind', row.blockers, [...work, timed('in gaps', 'in_gaps_ns'),
      ['on', b => stream(b.stream)], ['cause', b => b.cause + (b.via ? ` (${b.via})` : '')]]),
    table('h3', 'The host was in', row.host_stalls, [counted('call'), timed('time', 'ns')]),
    table('h3', 'Shared the GPU with', row.shared_with, work),
    table('h3', 'Streams', row.streams, [['stream', stream], counted('operations'),
      ...['busy', 'sum', 'span', 'gaps'].map(name => timed(name))]),
    summaries('h3', row)];
}

// Where the host runs far ahead, calls wait side by side and their delay would dwarf the rest.
const withDelay = el('input', {type: 'checkbox', id: 'with-delay', onchange: drawScopes,
                               checked: report.scopes.every(s => s.delay_ns <= report.wall_ns)});

function bar(row) {
  const wait = key =>
    (row.gap_causes?.[key] ?? 0) + (withDelay.checked ? row.delay_causes?.[key] ?? 0 : 0);
  const parts = [['busy', row.busy_ns], ...causes.map(c => [c, wait(c + '_ns')])];
  return el('div', {className: 'bar'}, parts.filter(([, ns]) => ns > 0).map(([className, ns]) =>
    el('div', {className, title: `${className} ${time(ns)}`, style: `flex: ${ns} 0 0`})));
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

function sorted(nodes) {
  if (!sort) return nodes;
  return [...nodes].sort((x, y) => {
    const a = sort.column[1](x.row), b = sort.column[1](y.row);
    if (a == null || b == null) return (a == null) - (b == null);
    return (a < b ? -1 : a > b ? 1 : 0) * (sort.descending ? -1 : 1);
  });
}

function button(className, id, text, expanded, action) {
  const onclick = () => { action(); drawScopes(); document.getElementById(id).focus(); };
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
  for (const node of sorted(nodes)) {
    const {row} = node;
    const id = scopes.childElementCount;
    scopes.append(el('tr', {className: 'scope'},
      el('td', {}, el('div', {className: 'label', style: `margin-left: ${Math.min(depth, 12)}em`},
        node.children.length
          ? button('fold', 'fold' + id, node.folded ? '\u25b8' : '\u25be', !node.folded,
                   () => node.folded = !node.folded)
          : el('span', {className: 'fold'}),
        button('name', 'name' + id, row.path.at(-1), !!node.open, () => node.open = !node.open))),
      columns.slice(1).map(column => figure(row, column)), el('td', {}, bar(row))));
    if (node.open) {
      scopes.append(el('tr', {className: 'details'},
        el('td', {colSpan: columns.length + 1}, details(row))));
    }
    if (!node.folded) drawRows(node.children, depth + 1);
  }
}

function drawScopes() {
  scopes.replaceChildren(el('tr', {}, columns.map(column => {
    const chosen = sort?.column == column;
    const descending = chosen ? !sort.descending : column != columns[0];
    return el('th', {ariaSort: chosen ? sort.descending ? 'descending' : 'ascending' : null},
      button('', 'sort-' + column[0], column[0], null, () => sort = {column, descending}));
  }), el('th', {}, 'busy and waiting')));
  drawRows(roots, 0);
}

const lost = Object.entries(report.lost).filter(([, n]) => n).map(([what, n]) => `${n} ${what}`);
document.body.append(el('main', {},
  el('h1', {}, 'busytime report', report.recording && ' (a recording)'),
  line('', [`source ${report.source == 'cupti' ? 'CUPTI' : report.source}`, report.host,
    report.process && `process ${report.process}`, report.rank != null && `rank ${report.rank}`,
    `wall ${time(report.wall_ns)}`, `observed ${time(report.observed_ns)}`,
    report.complete && report.source == 'cupti' && !lost.length &&
      'nothing dropped, untimed, pending or late'].filter(Boolean).join('; ')),
  report.devices.map(d =>
    line('', `GPU ${d.id}: ${d.name}, busy ${time(d.busy_ns)}, operations ${d.operations}`)),
  [!report.complete && 'This report is incomplete.', lost.join(', '), report.reason,
   report.sample > 1 && `Sampled: totals cover one window in ${report.sample}.`, ...report.warnings]
    .filter(Boolean).map(text => line('alert', text)),
  report.findings.length > 0 && [el('h2', {}, 'Findings'), el('ol', {id: 'findings'},
    report.findings.map(f => el('li', {},
      line('', el('b', {}, f.kind.replaceAll('_', ' ')),
        f.path.length > 0 && [' in ', el('bdi', {}, path(f))], `: ${time(f.at_stake_ns)} at stake `,
        el('bdi', {className: 'quiet'}, place(f))),
      line('', f.evidence), line('', f.remedy))))],
  el('h2', {}, 'Scopes'),
  line('quiet', 'Click a heading to sort, and a name for its slowest call and its summaries.'),
  line('', ['busy', ...causes].map(name => [el('span', {className: 'key ' + name}), name]),
    el('label', {style: 'margin-left: 1em'}, withDelay, ' count delay as well as gaps')),
  scopes, summaries('h2', report)));
drawScopes();
)js";

}  // namespace output
BUSYTIME_END_DETAIL

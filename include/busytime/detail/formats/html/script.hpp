// The start of the page's script: values, tables and a scope's details. The script builds nodes and
// never parses markup, so a user's text cannot turn into HTML.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_script[] = R"js(
'use strict';
const report = JSON.parse(document.getElementById('data').textContent);
const layout = JSON.parse(document.getElementById('layout').textContent);
const causes = ['host', 'dependency', 'contention', 'launch', 'other', 'other_process'];
const shortNames = new Map(report.kernels.map(k => [k.name, k.short_name]));
const short = name => shortNames.get(name) ?? name;
const identity = k => JSON.stringify([k.name, k.variant]);
const kernelLabels = new Map(report.kernels.map((k, i) => [identity(k), report.kernel_labels[i]]));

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
const scaled = (unit, prefixes) => n => inUnits(n, 1000, prefixes.map(prefix => prefix + unit));
const large = ['', 'k', 'M', 'G', 'T', 'P', 'E'];
const units = {rate, hertz: scaled('Hz', large), watts: scaled('W', large),
  joules: n => scaled('J', ['u', 'm', ...large])(n * 1e6),
  flops: scaled('FLOP', large), flopRate: scaled('FLOP/s', large), itemRate: scaled('/s', large)};
const percent = share => share == null ? 'n/a' : (share * 100).toFixed(1) + '%';
// A figure of the layout as [label, a row's value, its format].
const repeated = report.scopes.some(row => row.calls > 1);
const perCall = (row, ns) => ns == null ? null : ns / Math.max(row.calls, 1);
const fromLayout = ({label, group, key, format, per_call}) => [
  per_call && repeated ? label + '/call' : label,
  row => per_call ? perCall(row, row[key]) : (group ? row[group] : row)?.[key],
  value => value == null ? 'n/a' : {String, time, bytes, percent, ...units}[format](value)];
const path = row => row.path.join('/');
const place = row => row.file ? `${row.file}:${row.line}` : '';
const stream = s => (s.id || s.name ? `stream ${s.id}` : 'other streams') +
  (s.name ? ` (${s.name})` : '') + (report.devices.length > 1 ? `, GPU ${s.device}` : '');
const kernel = name => el('span', {title: name}, short(name));
const kernelOf = k => el('span', {title: k.name}, kernelLabels.get(identity(k)) ?? short(k.name));

// The first of the lines that make up `whole`, and up to `most` in all that have a tenth of it.
function sourceLines(lines, whole, most) {
  const at = (file, number) => file.split('/').at(-1) + (number ? `:${number}` : '');
  return (lines ?? []).filter((l, i) => !i || i < most && l.ns >= whole / 10).map(l =>
    el('p', {className: 'source', title: l.file}, 'at ', el('b', {}, at(l.file, l.line)),
      l.function && ` in ${l.function}`, l.callee && `, calling ${l.callee}`,
      l.caller_file && `, from ${at(l.caller_file, l.caller_line)}`,
      l.ns < 0.95 * whole && ` (${percent(l.ns / whole)})`));
}

// A column is [heading, a row's cell].
function table(heading, title, rows, columns) {
  return rows.length > 0 && [el(heading, {}, title), el('table', {},
    el('tr', {}, columns.map(([name]) => el('th', {}, name))),
    rows.map(row => el('tr', {}, columns.map(([, cell]) => el('td', {}, cell(row))))))];
}
const timed = (name, key = name + '_ns') => [name, row => time(row[key])];
const counted = name => [name, row => row[name]];
const allStatistics = [['share', row => percent(row.share)], timed('total', 'sum_ns'),
  counted('calls'), ...['average', 'median', 'min', 'max', 'stddev'].map(name => timed(name))];

function summaries(heading, of) {
  // Of scopes that were added up, only the totals are known.
  const folded = of.rows > 1;
  const statistics = folded ? allStatistics.slice(1, 3) : allStatistics;
  const launches = of.kernels.flatMap(k => k.launches.map(launch => ({...launch, kernel: k})));
  const memory = of.unified_memory;
  const slowed = launch => launch.slowed_by_tracing;
  const greenContexts = launches.some(l => l.multiprocessors != null)
    ? [['SMs', l => l.multiprocessors == null ? 'all' : `${l.multiprocessors} (green context)`]]
    : [];
  return [
    table(heading, 'Kernels', of.kernels,
      [['kernel', k => [kernelOf(k), k.launches.some(slowed) && ' *',
                        sourceLines(k.lines, k.sum_ns, 2)]], ...statistics]),
    launches.some(slowed) && line('quiet', '* ', layout.slowed_note),
    table(heading, 'Launches', launches, [['kernel', l => [kernelOf(l.kernel), slowed(l) && ' *']],
      counted('calls'),
      timed('total', 'sum_ns'), ['grid', l => l.grid.join('x')], ['block', l => l.block.join('x')],
      counted('registers'), ['shared', l => bytes(l.static_shared_bytes + l.dynamic_shared_bytes)],
      ...greenContexts,
      ['waves', l => l.waves?.toFixed(2) ?? 'n/a'],
      ['occupancy limit', l => percent(l.occupancy)], counted('limiter')]),
    table(heading, 'Copies and memsets', of.copies, [
      ['kind', c => [`${c.kind} ${c.memory}`, sourceLines(c.lines, c.sum_ns, 2)]],
      ...statistics, ['bytes', c => bytes(c.bytes)],
      ['bandwidth', c => rate(folded ? c.sum_ns ? c.bytes / c.sum_ns * 1e9 : null
                                     : c.bytes_per_second)], timed('host')]),
    table(heading, 'API calls', of.api.filter(a => !a.startup), [counted('name'), ...statistics]),
    table(heading, 'Start-up', of.api.filter(a => a.startup),
      [counted('name'), ...allStatistics.slice(1, 3)]),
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
    const label = s.cause ?? report.names[s.name] ?? s.kind;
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
  const waits = [['gaps', row.gap_causes], ['delay per call', row.delay_causes]]
    .filter(w => w[1]);
  const wait = ([name, split], cause) =>
    time(name == 'gaps' ? split[cause + '_ns'] : perCall(row, split[cause + '_ns']));
  const percentiles = of => row[of + '_per_call'] && `; ${of} per call: ` +
    ['min', 'median', 'p95', 'p99', 'max']
      .map(n => `${n} ${time(row[of + '_per_call'][n + '_ns'])}`).join(', ');
  return [
    line('quiet', [path(row), place(row), row.domain && `NVTX domain ${row.domain}`,
      row.rows > 1 && `${row.rows} scopes added up`].filter(Boolean).join(', ')),
    row.reason && line('alert', row.reason),
    row.usage_reason && line('quiet', row.usage_reason),
    ['open', 'partial', 'replayed'].map(kind =>
      row[kind + '_calls'] > 0 && line('', `${kind} calls: ${row[kind + '_calls']}`)),
    line('', layout.details.map(fromLayout)
      .map(([label, value, format]) => `${label} ${format(value(row))}`).join(', '),
      percentiles('busy'), percentiles('latency')),
    timeline(row.slowest),
    table('h3', 'Causes', waits,
      [['wait', w => w[0]], ...causes.map(c => [c, w => wait(w, c)])]),
    table('h3', 'Waited behind', row.blockers, [...work.slice(0, 2),
      ['per call', b => time(perCall(row, b.ns))], timed('in gaps', 'in_gaps_ns'),
      ['on', b => stream(b.stream)], ['cause', b => b.cause + (b.via ? ` (${b.via})` : '')]]),
    table('h3', 'The host was in', row.host_stalls, [counted('call'), timed('time', 'ns')]),
    table('h3', 'System calls in its gaps', row.system_calls ?? [],
      [counted('name'), timed('time', 'ns')]),
    table('h3', 'Shared the GPU with', row.shared_with, work),
    table('h3', 'Streams', row.streams, [['stream', stream], counted('operations'),
      ...['busy', 'sum', 'span', 'gaps'].map(name => timed(name))]),
    summaries('h3', row)];
}
)js";

}  // namespace output
BUSYTIME_END_DETAIL

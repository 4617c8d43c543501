// The end of the page's script: the verdict, and the sections in their order.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_page_script[] = R"js(
const hasWarmUp = report.scopes.some(row => path(row) == '(warm-up)');

const communication = ({computing_ns, hidden_ns, exposed_ns, collectives}) => [
  line('', `Computing ${time(computing_ns)}, communication hidden by it ${time(hidden_ns)}, `,
    `exposed communication ${time(exposed_ns)}. A collective's time includes waiting for peers.`),
  table('h3', 'Collectives', collectives, [counted('name'), counted('communicator'),
    counted('calls'), ['bytes/call', c => bytes(c.bytes / c.calls)], timed('total', 'sum_ns')])];

function device(d) {
  const head = line('', el('b', {title: d.uuid ?? ''}, `GPU ${d.id}`),
    `: ${d.name}, busy ${time(d.busy_ns)}, operations ${d.operations}`);
  if (!d.account?.window_ns) return head;
  const {window_ns, kernels_ns, copies_ns, idle_ns, idle_by} = d.account;
  const parts = [['busy', kernels_ns, 'kernels'], ['copy', copies_ns, 'only copies'],
                 ['idle', idle_ns, 'idle']];
  const idle = idle_by.map((part, i) => ({...part, label: d.idle_labels[i]}));
  return [head, bar(parts, window_ns, 'bar account'),
    line('', time(window_ns), hasWarmUp ? ' after the warm-up:' : ' from first to last operation:',
      parts.map(([style, ns, label]) =>
        [el('span', {className: 'key ' + style}), `${label} ${percent(ns / window_ns)}`])),
    idle.length > 0 && el('details',
      {open: idle_ns > window_ns / 20 && report.devices.length * idle.length <= 16},
      el('summary', {}, 'Idle: ', d.idle_causes),
      table('h3', 'Why it idled', idle, [
        ['why', i => [i.label, i.path.length > 0 && [', in ', el('bdi', {}, path(i))],
                      i.ns >= window_ns / 20 && sourceLines(i.lines, i.ns, 2)]],
        ['share', i => percent(i.ns / window_ns)], timed('time', 'ns'), counted('gaps')])),
    d.communication && communication(d.communication)];
}

const preformatted = (id, lines) => el('pre', {id, style: 'overflow-x: auto'},
  lines.split('\n').map(text => [text, el('br')]));
const warnings = report.warnings.map(text => line('alert', text));
const started = new Date(report.started_unix_ms ?? NaN).toJSON();
const leftOut = [report.left_out.scopes && `${report.left_out.scopes} scopes`,
  report.left_out.kernels && `${report.left_out.kernels} kernels`,
  report.scopes.some(row => row.rows > 1) && 'the own rows of numbered scopes, which are added up',
  report.left_out.details && 'parts of long lists and paths, and the details of lesser scopes'
].filter(Boolean);
const lost = Object.entries(report.lost).filter(([, n]) => n).map(([what, n]) => `${n} ${what}`);
document.body.append(el('main', {},
  el('h1', {}, 'busytime report', report.recording && ' (a recording)'),
  line('', [`source ${report.source == 'cupti' ? 'CUPTI' : report.source}`, report.host,
    report.process && `process ${report.process}`, report.rank != null && `rank ${report.rank}`,
    `wall ${time(report.wall_ns)}`, `observed ${time(report.observed_ns)}`,
    report.complete && report.source == 'cupti' && !lost.length &&
      'nothing dropped, untimed, pending or late'].filter(Boolean).join('; ')),
  line('quiet', [report.command, started && `started ${started}`,
    report.driver_version && `driver for CUDA ${report.driver_version}`,
    report.cupti_version && `CUPTI ${report.cupti_version}`].filter(Boolean).join('; ')),
  report.estimates && preformatted('estimates', report.estimates),
  report.devices.map(device),
  [!report.complete && 'This report is incomplete.', lost.join(', '), report.reason,
   report.sample > 1 && `Sampled: totals cover one window in ${report.sample}.`,
   report.whole_replays && 'Graphs were traced whole: busy includes the gaps between their nodes.']
    .filter(Boolean).map(text => line('alert', text)),
  report.warnings.length <= 3 ? warnings : el('details', {},
    el('summary', {className: 'alert'}, `${warnings.length} warnings`), warnings),
  report.findings.length > 0 && [el('h2', {}, 'Findings'), el('ol', {id: 'findings'},
    report.findings.map(f => el('li', {},
      line('', el('b', {}, f.kind.replaceAll('_', ' ')),
        f.path.length > 0 && [' in ', el('bdi', {}, path(f))],
        `: ${time(f.at_stake_ns)} ${f.latency ? 'of latency ' : ''}at stake `,
        el('bdi', {className: 'quiet'}, place(f))),
      sourceLines(f.lines, f.at_stake_ns, 3), line('', f.evidence), line('', f.remedy),
      f.command && line('source', f.command))))],
  leftOut.length > 0 && line('alert', `To keep the page small, it leaves out ${leftOut.join(', ')}`,
    '. A .json report has everything.'),
  el('h2', {}, 'Timeline'), runTimeline(report.timeline),
  el('h2', {}, 'Scopes'),
  line('quiet', 'Click a heading to sort, and a name for its slowest call and its summaries.'),
  line('', search,
    ['busy', ...causes].map(name => [el('span', {className: 'key ' + name}), name]),
    el('label', {style: 'margin-left: 1em'}, withGaps, ' draw gaps'),
    el('label', {style: 'margin-left: 1em'}, withDelay, ' draw delay')),
  scopes,
  report.usage && [el('h2', {}, 'Usage'), preformatted('usage', report.usage)],
  summaries('h2', report)));
drawScopes();
)js";

}  // namespace output
BUSYTIME_END_DETAIL

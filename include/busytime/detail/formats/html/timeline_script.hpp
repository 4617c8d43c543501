// The part of the page's script that draws the run's timeline, from the boxes of lanes.hpp.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_timeline_script[] = R"js(
function runTimeline(run) {
  if (!run && report.recording) {
    return line('quiet', 'No timeline was kept. Record the run again with BUSYTIME_TIMELINE=1.');
  }
  if (!run) {
    return line('quiet', 'No timeline was kept. Name this file in BUSYTIME_REPORT, or set ',
      'BUSYTIME_TIMELINE=1 or options::timeline before tracing begins.');
  }
  if (!run.lanes.length) return line('quiet', 'The timeline is empty.');
  const whole = [0, Math.max(run.length_ns, 1)];
  const margin = run.step && Math.max((run.step.to - run.step.from) / 50, 1);
  const oneStep = run.step && [Math.max(run.step.from - margin, 0), run.step.to + margin];
  let [from, to] = oneStep ?? whole;
  const styles = {step: 'step', scope: 'scope', synchronization: 'wait for the GPU',
                  busy: 'other kernel', copy: 'copy or memset'};
  const palette = ['#e69f00', '#b892e0', '#f2606b', '#8fd3e8', '#e78ac3', '#a6d854'];
  const legend = el('p', {id: 'legend'}), caption = el('b', {id: 'run-caption'});
  const keys = Object.fromEntries(
    Object.keys(styles).map(style => [style, el('span', {className: 'key ' + style})]));
  const axis = el('div', {className: 'axis quiet', id: 'run-axis'});

  const lanes = run.lanes.map(({title, boxes: numbers}) => {
    const boxes = [];
    for (let i = 0; i < numbers.length; i += 5) {
      const [start, length, covered, count, label] = numbers.slice(i, i + 5);
      const [style, name] = run.labels[label];
      boxes.push({start, length, covered, count, style, name, label});
    }
    const canvas = el('canvas');
    const timeAt = event => from + (to - from) * event.offsetX / canvas.clientWidth;
    let pressed = null;
    canvas.onmousedown = event => { pressed = event; event.preventDefault(); };
    canvas.onmouseleave = () => pressed = null;
    canvas.onmouseup = event => {
      if (pressed && Math.abs(event.offsetX - pressed.offsetX) > 3) {
        zoom([timeAt(pressed), timeAt(event)].sort((a, b) => a - b));
      }
      pressed = null;
    };
    canvas.onmousemove = event => {
      const at = timeAt(event), pixel = (to - from) / canvas.clientWidth;
      const box = boxes.find(b => b.start - pixel <= at && at <= b.start + b.length + pixel);
      canvas.title = !box ? '' : box.count == 1 ? `${box.name}: ${time(box.length)}`
        : `${box.name} and ${box.count - 1} more: ${time(box.covered)} of ${time(box.length)}`;
    };
    return {title, boxes, canvas};
  });

  // Most boxes are too narrow for a name, so the longest kernels in view get a colour each.
  function colourKernels() {
    const times = new Map();
    for (const box of lanes.flatMap(lane => lane.boxes)) {
      const inView = Math.min(box.start + box.length, to) - Math.max(box.start, from);
      if (box.style != 'busy' || box.count > 1 || inView <= 0) continue;
      times.set(box.label, (times.get(box.label) ?? 0) + inView);
    }
    const longest = [...times].sort((a, b) => b[1] - a[1]).slice(0, palette.length);
    legend.replaceChildren(...longest.map(([label, ns], i) => el('span', {},
      el('span', {className: 'key', style: 'background: ' + palette[i]}),
      el('bdi', {}, run.labels[label][1]), ' ', time(ns))));
    return new Map(longest.map(([label], i) => [label, palette[i]]));
  }

  function draw() {
    const ofKernels = colourKernels();
    caption.textContent = from == oneStep?.[0] && to == oneStep[1]
      ? `One typical step of ${run.step.count}. ` : '';
    const colours = Object.fromEntries(
      Object.entries(keys).map(([style, key]) => [style, getComputedStyle(key).backgroundColor]));
    for (const {boxes, canvas} of lanes) {
      const width = canvas.clientWidth, scale = width / (to - from);
      canvas.width = width * devicePixelRatio;
      canvas.height = 20 * devicePixelRatio;
      const pen = canvas.getContext('2d');
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.font = '11px system-ui, sans-serif';
      for (const box of boxes) {
        if (box.start > to || box.start + box.length < from) continue;
        const left = Math.max((box.start - from) * scale, 0);
        const size = Math.min((box.start + box.length - from) * scale, width) - left;
        // A box of several events is as high as the share of it that they cover.
        const height = box.length ? Math.max(20 * box.covered / box.length, 1) : 20;
        pen.fillStyle = box.count == 1 && ofKernels.get(box.label) || colours[box.style];
        pen.fillRect(left, 20 - height, size > 4 ? size - 1 : Math.max(size, 0.5), height);
        pen.fillStyle = '#000';
        if (box.count == 1 && size > 30) pen.fillText(box.name.slice(0, size / 7.5), left + 3, 14);
      }
    }
    axis.replaceChildren(...[0, 1, 2, 3, 4].map(i =>
      el('span', {}, i ? '+' + time((to - from) * i / 4) : time(run.start_ns + from))));
  }
  function zoom(range) {
    [from, to] = range;
    draw();
  }
  addEventListener('resize', draw);
  queueMicrotask(draw);
  return [
    line('', caption, 'Drag to zoom. ',
      el('button', {id: 'whole-run', onclick: () => zoom(whole)}, 'Whole run'), ' ',
      oneStep && el('button', {id: 'one-step', onclick: () => zoom(oneStep)}, 'One step')),
    line('quiet',
      Object.entries(styles).map(([style, name]) => [keys[style], name])),
    el('div', {className: 'run'},
      lanes.map(({title, canvas}) => [el('span', {title}, title), canvas]), el('span'), axis),
    legend,
    line('quiet', run.truncated && 'Older activity was discarded. ',
      run.merged && 'Neighbouring events share a box, whose height is the share that they cover. ',
      run.lanes_left_out > 0 && `The ${run.lanes_left_out} quietest lanes are left out. `,
      (run.merged || run.lanes_left_out > 0) && 'A .trace.json file has every event.')];
}
)js";

}  // namespace output
BUSYTIME_END_DETAIL

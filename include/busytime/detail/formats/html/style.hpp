// The styles of the HTML pages.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_style[] = R"css(
:root { color-scheme: light dark; --rule: #8884; --faint: #8881 }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1280px; margin: 0 auto; padding: 1em 2em }
h1 { font-size: 1.5em; margin: .4em 0 }
h2 { font-size: 1.15em; margin: 1.6em 0 .4em }
h3 { font-size: 1em; margin: 1em 0 .2em }
p { margin: .25em 0; overflow-wrap: anywhere }
li { margin-bottom: .6em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
#scopes { width: 100% }
th, td { padding: .2em .6em; text-align: right; white-space: nowrap; vertical-align: top;
         border-bottom: 1px solid var(--rule) }
th:first-child, td:first-child { text-align: left; white-space: normal }
td:first-child { min-width: 11em; max-width: 36em; overflow-wrap: anywhere }
button { font: inherit; color: inherit; background: none; border: 0; padding: 0; cursor: pointer;
         text-align: left; unicode-bidi: isolate }
th[aria-sort=descending] button::after { content: " \25be" }
th[aria-sort=ascending] button::after { content: " \25b4" }
.label { display: flex }
.fold { flex: none; width: 1.2em }
.name:hover { text-decoration: underline }
.name[aria-expanded=true] { font-weight: bold }
tr.scope:hover, tr.details { background: var(--faint) }
tr.details > td { padding: .4em 1.5em 1em; max-width: 0; overflow-x: auto }
.quiet { opacity: .7 }
.alert { border-left: 4px solid #d55e00; padding-left: .6em }
.bar { display: flex; height: 1.1em; margin-top: .2em; min-width: 12em }
.key { display: inline-block; width: .8em; height: .8em; margin: 0 .3em 0 1em }
.lane { position: relative; height: 20px; margin-bottom: 2px; background: var(--faint) }
.lane div { position: absolute; height: 100%; min-width: 1px; overflow: hidden; white-space: nowrap;
            font: 11px/20px system-ui, sans-serif; text-indent: 3px; color: #000;
            box-shadow: 1px 0 #fff8 inset }
.run { display: grid; grid-template-columns: 15em 1fr; gap: 2px .6em; font-size: 12px }
.run > span { overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
.run canvas { width: 100%; height: 20px; background: var(--faint); cursor: crosshair }
.account { max-width: 60em; height: 1.4em }
#search { font: inherit; width: 22em }
.more, #whole-run, #one-step { text-decoration: underline }
.copy { background: #7fa6f0 } .idle { background: #8886 } .synchronization { background: #f0c94a }
.key.scope { background: #c9b8a3 } .key.step { background: #d9d9a0 }
#legend > span { display: inline-block; font-size: 12px }
td:has(> .source) { max-width: 56em }
.source { font: 12px ui-monospace, monospace }
.axis { display: flex; justify-content: space-between; font-size: 11px }
.busy { background: #2fb58c } .host { background: #e69f00 } .dependency { background: #56b4e9 }
.contention { background: #f2606b } .launch { background: #b892e0 } .other { background: #aaa }
.other_process { background: #8c6d46 }
)css";

}  // namespace output
BUSYTIME_END_DETAIL

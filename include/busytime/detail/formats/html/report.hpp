// One self-contained page: the report as JSON, and a script that draws it.
#pragma once

#include <string>

#include "../text/report.hpp"
#include "data.hpp"
#include "page_script.hpp"
#include "script.hpp"
#include "timeline_script.hpp"
#include "tree_script.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr char html_head[] = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>busytime report</title>
<style>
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
.more, #whole-run { text-decoration: underline }
.copy { background: #7fa6f0 } .idle { background: #8886 } .synchronization { background: #f0c94a }
.key.scope { background: #c9b8a3 }
.axis { display: flex; justify-content: space-between; font-size: 11px }
.busy { background: #2fb58c } .host { background: #e69f00 } .dependency { background: #56b4e9 }
.contention { background: #f2606b } .launch { background: #b892e0 } .other { background: #aaa }
.other_process { background: #8c6d46 }
</style>
<body>
)html";

/// The details leave out a figure that is measured only on request if no row has it.
BUSYTIME_COLD bool is_in_details(const report& result, const figure& of) {
  using fields::html_place;
  if (of->html == html_place::column || of->html == html_place::none) return false;
  if (of.top->html == html_place::none) return false;
  if (of->html == html_place::details && of.top->part == fields::part::none) return true;
  for (const scope_row& row : result.scopes) {
    if (of.in(&row)) return true;
  }
  return false;
}

BUSYTIME_COLD void html_figure(json_writer& json, const figure& shown) {
  json.open(nullptr, '{');
  json.text("label", shown->column.heading != nullptr ? shown->column.heading : flat_name(shown));
  json.text_or_null("group", shown.is_grouped && shown.top->key != nullptr ? shown.top->key : "");
  json.text("key", shown->key);
  json.text("format", names_of(shown->unit).script);
  json.flag("per_call", shown->column.divided == fields::per_call::only);
  json.close('}');
}

/// Tells the script which figures to show in the scope table and in a scope's details, and
/// gives it the wording that it shares with the text report.
BUSYTIME_COLD std::string html_layout(const report& result) {
  std::string out;
  json_writer json{out, 0};
  json.open(nullptr, '{');
  json.open("columns", '[');
  for (const figure* each : column_figures()) {
    if (each->leaf->html == fields::html_place::column) html_figure(json, *each);
  }
  json.close(']');
  json.open("details", '[');
  for (const figure& each : scope_figures) {
    if (is_in_details(result, each)) html_figure(json, each);
  }
  json.close(']');
  json.text("slowed_note", slowed_by_tracing_note);
  json.close('}');
  return out;
}

BUSYTIME_COLD std::string html_report(const report& result) {
  std::string out = concat({html_head, "<noscript><pre>"});
  for (const char c : text_report(result)) {
    c == '<' ? out.append("&lt;") : c == '&' ? out.append("&amp;") : out.append(1, c);
  }
  out.append("</pre></noscript>\n<script type=\"application/json\" id=\"data\">");
  out.append(page_data{result}.text());
  put(out, {"</script>\n<script type=\"application/json\" id=\"layout\">", html_layout(result)});
  put(out, {"</script>\n<script>", html_script, html_tree_script, html_timeline_script,
            html_page_script, "</script>\n</body>\n</html>\n"});
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL

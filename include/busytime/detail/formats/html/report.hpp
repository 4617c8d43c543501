// One self-contained page: the report as JSON, and a script that draws it.
#pragma once

#include <string>
#include <string_view>

#include "../text/report.hpp"
#include "data.hpp"
#include "page_script.hpp"
#include "script.hpp"
#include "style.hpp"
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
<style>)html";

/// A page up to the start of its body.
BUSYTIME_COLD std::string html_opening() {
  return concat({html_head, html_style, "</style>\n<body>\n"});
}

/// As the content of an element, not of an attribute.
BUSYTIME_COLD void put_html_text(std::string& out, std::string_view text) {
  for (const char c : text) {
    c == '<' ? out.append("&lt;") : c == '&' ? out.append("&amp;") : out.append(1, c);
  }
}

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
  std::string out = html_opening() + "<noscript><pre>";
  put_html_text(out, text_report(result));
  out.append("</pre></noscript>\n<script type=\"application/json\" id=\"data\">");
  out.append(page_data{result}.text());
  put(out, {"</script>\n<script type=\"application/json\" id=\"layout\">", html_layout(result)});
  put(out, {"</script>\n<script>", html_script, html_tree_script, html_timeline_script,
            html_page_script, "</script>\n</body>\n</html>\n"});
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL

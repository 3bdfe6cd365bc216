// --report, as a browser sees it.
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

// The page as Chromium has parsed it, written out again.
std::string parsed_report(const Workspace& workspace) {
  return require_success({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                          "--user-data-dir=" + workspace.path("profile"), "--dump-dom",
                          "file://" + workspace.path("report.html")});
}

TEST_CASE_METHOD(Workspace, "the report shows ports, loops, costs and the memory plan") {
  compile({"--report", "report.html"}, INGOT_SOURCE_DIR "/samples/demo/model");
  const std::string page = parsed_report(*this);
  for (const char* part : {"<code>temperature</code>", "<dt>Loops</dt><dd>2</dd>", "<b>loop</b>", "<b>if</b>",
                           "--depth:2", "class=\"bar flops\" style=\"--share:100.0%\"", "<rect class=\"buffer tone0\"",
                           "<rect class=\"buffer unsized\"", "<rect class=\"loop\"", "table_find <i>runtime</i>"}) {
    CHECK_THAT(page, mentions(part));
  }
  for (const char* outside : {"<script", "src=", "href=", "url("}) CHECK_THAT(page, !mentions(outside));
}

TEST_CASE_METHOD(Workspace, "names stay text in the report") {
  std::string graph = kAdder;
  graph.replace(graph.find("sum"), 3, "</title><script>'&lt;\\\"@name@");
  write_file(path("odd.pbtxt"), graph);
  compile({"--report", "report.html"}, "odd.pbtxt");
  const std::string page = parsed_report(*this);
  CHECK_THAT(page, mentions("<code>&lt;/title&gt;&lt;script&gt;'&amp;lt;\"@name@</code>"));
  CHECK_THAT(page, !mentions("<script"));
}

}  // namespace
}  // namespace ingot::test

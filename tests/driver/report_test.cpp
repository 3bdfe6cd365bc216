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

TEST_CASE_METHOD(Workspace, "bench draws the report with the feed's sizes and times") {
  save("feed.npz", {{"x", Array(DType::F32, {4096, 2})}, {"h", row(1, 1)}});
  const Command bench = {"bench", "out", "--feed", "feed.npz", "--seconds", "0", "--json", "--report"};
  compile();
  CHECK_THAT(ingot(1, concatenate(bench, {"report.html"})), mentions("with --profile"));
  compile({"--profile"});
  CHECK_THAT(ingot(1, concatenate(bench, {"feed.npz"})), mentions("--report"));

  const auto timing = json(concatenate(bench, {"report.html"}));
  CHECK(timing["peak_gflops"] > 0.1);
  CHECK(timing["bandwidth"].size() == 4);
  CHECK(timing["kernels"][0]["share_of_limit"] > 0);
  // The result takes 32 KiB, and the kernel reads as much.
  CHECK_THAT(parsed_report(*this), mentions("<title>sum: 32.0 KiB") && mentions(">64.0 KiB</td>") && mentions("% of "));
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

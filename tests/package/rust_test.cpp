// The Rust module that --rust writes, and the sample that builds one.
#include "tests/driver/graph_text.h"
#include "tests/driver/workspace.h"

namespace ingot::test {
namespace {

TEST_CASE_METHOD(Workspace, "the Rust sample compiles its model in build.rs") {
  make_folders(path("samples"));
  require_success({"cp", "-r", std::string(INGOT_SOURCE_DIR) + "/samples/rust",
                   std::string(INGOT_SOURCE_DIR) + "/samples/tagger", path("samples")});
  const Command cargo = {
      "env",    std::string("INGOT=") + INGOT_BINARY_DIR + "/ingot", "RUSTFLAGS=-Dwarnings", CARGO, "run", "--offline",
      "--quiet"};
  CHECK_THAT(require_success(concatenate(cargo, {"Find a ferry to Visby"}), path("samples/rust")),
             mentions("Visby DESTINATION\n"));
}

TEST_CASE_METHOD(Workspace, "the Rust module has named fields, checks slices, and keeps state") {
  write_file(path("odd.pbtxt"),
             std::string(kAdder) + placeholder("type", "BOOL", {-1}) + node("self", "LogicalNot", {"type"}));
  compile({"--rust", "--input", "x=1,2", "--input", "h", "--input", "type", "--output", "sum", "--output", "self",
           "--state", "sum=h"},
          "odd.pbtxt");
  compile({"--rust", "--name", "two", "--signature", "add", "--signature", "scale"},
          fixture("file_forms/two_signatures/saved_model"));
  write_file(path("main.rs"), R"(
      #![deny(warnings)]
      mod model { include!("out/model.rs"); }
      mod two { include!("out/two.rs"); }
      use model::{Inputs, Model, Tensor};
      fn main() {
          let mut model = Model::new().unwrap();
          let inputs = Inputs { x: Tensor::new(&[1.0, 2.0], [1, 2]), type_: Tensor::new(&[true, false], [2]) };
          assert_eq!(model.run(&inputs).unwrap().self_.data, [false, true]);
          let snapshot = model.snapshot().unwrap();
          model.reset();
          assert_eq!(model.run(&inputs).unwrap().sum, Tensor::new(&[1.0, 2.0], [1, 2]));
          model.run(&Inputs { type_: Tensor::new(&[], [0]), ..inputs }).unwrap();
          model.restore(&snapshot).unwrap();
          assert_eq!(model.run(&inputs).unwrap().sum.data, [2.0, 4.0]);
          assert!(model.restore(&snapshot[1..]).is_err());
          for x in [Tensor::new(&[1.0], [1, 2]), Tensor::new(&[1.0], [1, 1])] {
              println!("{}", model.run(&Inputs { x, ..inputs }).unwrap_err());
          }
          let mut two = two::Model::new().unwrap();
          two.run_add(&two::add_Inputs { x: [10.0, 20.0][..].into() }).unwrap();
          assert_eq!(two.run_scale(&two::scale_Inputs { by: (&2.0).into() }).unwrap().scaled.data, [22.0, 44.0]);
      })");
  require_success({RUSTC, "--edition=2021", "main.rs", "-Lout", "-lstatic=model", "-lstatic=two"}, path());
  CHECK_THAT(require_success({path("main")}), mentions("'x' has 1 elements and the shape [1, 2]\ninput 'x'"));
}

TEST_CASE_METHOD(Workspace, "a Rust model shares its work among threads, with the same bits, and ends them") {
  write_file(path("square.pbtxt"), placeholder("x", "FLOAT", {384, 384}) + node("y", "MatMul", {"x", "x"}));
  compile({"--rust"}, "square.pbtxt");
  write_file(path("main.rs"), R"(
      #![deny(warnings)]
      mod model { include!("out/model.rs"); }
      use model::{Inputs, Model, Options, Tensor};
      use std::{fs, thread, time::Duration};
      // How often each of the pool's threads has gone to sleep.
      fn sleeps() -> Vec<String> {
          let statuses = fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path().join("status"));
          let texts = statuses.filter_map(|path| fs::read_to_string(path).ok()).filter(|text| text.starts_with("Name:\tingot"));
          texts.map(|text| text.lines().find(|line| line.starts_with("voluntary")).unwrap().into()).collect()
      }
      fn wait_until(mut holds: impl FnMut() -> bool) {
          assert!((0..1200).any(|_| { thread::sleep(Duration::from_millis(50)); holds() }));
      }
      fn main() {
          let x: Vec<f32> = (0..384 * 384).map(|i| (i as f32).sin()).collect();
          let inputs = Inputs { x: Tensor::new(&x, [384, 384]) };
          let want = Model::new().unwrap().run(&inputs).unwrap().y.data.to_vec();
          let mut model = Model::with_options(Options { threads: 3, ..Options::default() }).unwrap();
          wait_until(|| sleeps().len() == 2 && sleeps().iter().all(|line| !line.ends_with("\t0")));
          let before = sleeps();
          thread::scope(|scope| {
              scope.spawn(|| (0..30).for_each(|_| assert!(model.run(&inputs).unwrap().y.data == want)));
          });
          wait_until(|| sleeps() != before);
          drop(model);
          wait_until(|| sleeps().is_empty());
      })");
  require_success({RUSTC, "--edition=2021", "main.rs", "-Lout", "-lstatic=model"}, path());
  require_success({path("main")});
}

}  // namespace
}  // namespace ingot::test

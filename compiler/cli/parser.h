// Declares commands and flags, and parses arguments. It keeps CLI11, which is slow to compile, in one source file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/support/process.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace ingot {

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}
  void required() const;
  void split_at_commas() const;
  // Takes all the words up to the next flag, so that a shell pattern can give them.
  void takes_several() const;
  void integer_between(int64_t least, int64_t most) const;
  void number_up_to(double most) const;

 private:
  CLI::Option* option_;
};

// The flags under one heading of a command's help. Each takes one value, so it never swallows the positional argument.
class Flags {
 public:
  using Take = std::function<void(const std::string&)>;

  Flags(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  void positional(const char* name, std::string& target, const char* help);
  // T is a string, a vector of them for a flag that repeats, or a number.
  template <typename T>
  Flag value(const char* name, const char* shown, T& target, const char* help);
  void toggle(const char* name, bool& target, const char* help);
  void action(const char* name, const std::function<void()>& act, const char* help);
  // Its value follows a "=". `name` holds the default, as in "--dump-ir{all}".
  void optional_value(const char* name, std::string& target, const char* help);
  // `take` gets each value that is given. A UserError from it is wrong usage.
  void each(const char* name, const char* shown, Take take, const char* help);
  void pairs(const char* name, const char* shown, std::vector<std::pair<std::string, std::string>>& target,
             const char* help);
  void bytes(const char* name, std::optional<int64_t>& target, const char* help);
  void command(const char* name, Command& target, const char* help);

  template <typename T>
  void choice(const char* name, T& target, const std::vector<std::pair<std::string, T>>& choices, const char* help) {
    std::vector<std::string> words;
    for (const auto& entry : choices) words.push_back(entry.first);
    one_of(name, words, [&target, choices](size_t chosen) { target = choices[chosen].second; }, help);
  }

 private:
  void one_of(const char* name, const std::vector<std::string>& words, std::function<void(size_t)> take,
              const char* help);
  CLI::Option* finish(CLI::Option* option, const char* shown);

  CLI::App& command_;
  std::string heading_;
};

class Parser {
 public:
  Parser(const char* description, const char* examples);
  ~Parser();

  CLI::App& add_command(const char* name, const char* help, const char* examples = "");
  std::string help() const;
  // Returns the command that was named, or null after answering --help or --version. Throws UserError.
  const CLI::App* parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace ingot

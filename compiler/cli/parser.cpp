#include "compiler/cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "compiler/support/error.h"
#include "compiler/support/join.h"
#include "compiler/support/near_names.h"

namespace ingot {
namespace {

using Strings = std::vector<std::string>;

// What was left over comes first: a mistyped flag often causes the error that the parser saw.
UserError wrong_usage(const CLI::App& app, std::string problem) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  Strings known;
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  if (const Strings unknown = command.remaining(); !unknown.empty()) {
    const Strings near = near_names(unknown[0].substr(0, unknown[0].find('=')), known, 1);
    problem =
        fmt::format("unexpected argument '{}'{}", unknown[0], near.empty() ? "" : "; did you mean " + near[0] + "?");
  }
  return UserError(problem).help(fmt::format("see `ingot {}--help`", &command == &app ? "" : command.get_name() + " "));
}

}  // namespace

void Flag::required() const { option_->required(); }

void Flag::split_at_commas() const { option_->delimiter(','); }

void Flag::takes_several() const { option_->allow_extra_args(true); }

void Flag::integer_between(int64_t least, int64_t most) const { option_->check(CLI::Range(least, most)); }

// CLI::Range lets NaN through.
void Flag::number_up_to(double most) const {
  option_->check([most](const std::string& text) {
    const double number = std::strtod(text.c_str(), nullptr);
    return number >= 0 && number <= most ? "" : fmt::format("{} is not a number from 0 to {}", text, most);
  });
}

void Flags::positional(const char* name, std::string& target, const char* help) {
  command_.add_option(name, target, help)->required()->option_text(" ");
}

template <typename T>
Flag Flags::value(const char* name, const char* shown, T& target, const char* help) {
  return Flag(finish(command_.add_option(name, target, help), shown));
}
template Flag Flags::value(const char*, const char*, std::string&, const char*);
template Flag Flags::value(const char*, const char*, Strings&, const char*);
template Flag Flags::value(const char*, const char*, int&, const char*);
template Flag Flags::value(const char*, const char*, int64_t&, const char*);
template Flag Flags::value(const char*, const char*, uint64_t&, const char*);
template Flag Flags::value(const char*, const char*, double&, const char*);
template Flag Flags::value(const char*, const char*, std::optional<double>&, const char*);

void Flags::toggle(const char* name, bool& target, const char* help) {
  command_.add_flag(name, target, help)->group(heading_);
}

void Flags::action(const char* name, const std::function<void()>& act, const char* help) {
  command_.add_flag_callback(name, act, help)->group(heading_);
}

void Flags::optional_value(const char* name, std::string& target, const char* help) {
  command_.add_flag(name, target, help)->group(heading_);
}

void Flags::each(const char* name, const char* shown, Take take, const char* help) {
  const auto take_all = [name, take = std::move(take)](const Strings& values) {
    try {
      for (const std::string& text : values) take(text);
    } catch (const UserError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  finish(command_.add_option_function<Strings>(name, take_all, help), shown);
}

void Flags::pairs(const char* name, const char* shown, std::vector<std::pair<std::string, std::string>>& target,
                  const char* help) {
  const auto take = [&target, shown](const std::string& text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos) throw UserError(fmt::format("'{}' is not of the form {}", text, shown));
    target.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  };
  each(name, shown, take, help);
}

void Flags::bytes(const char* name, std::optional<int64_t>& target, const char* help) {
  finish(command_.add_option(name, target, help), "BYTES")
      ->check(CLI::Range(int64_t{0}, int64_t{1} << 40))
      ->transform(CLI::AsSizeValue(false));
}

void Flags::command(const char* name, Command& target, const char* help) {
  each(name, "COMMAND", [&target](const std::string& text) { target = split_command(text); }, help);
}

void Flags::one_of(const char* name, const Strings& words, std::function<void(size_t)> take, const char* help) {
  const auto take_word = [words, take = std::move(take)](const std::string& text) {
    const auto found = std::find(words.begin(), words.end(), text);
    if (found == words.end()) throw UserError(fmt::format("'{}' is not one of {}", text, quoted_list(words)));
    take(found - words.begin());
  };
  each(name, join(words, "|").c_str(), take_word, help);
}

CLI::Option* Flags::finish(CLI::Option* option, const char* shown) {
  return option->option_text(shown)->allow_extra_args(false)->group(heading_);
}

Parser::Parser(const char* description, const char* examples) : app_(std::make_unique<CLI::App>(description, "ingot")) {
  app_->set_version_flag("--version", "ingot " INGOT_VERSION, "Print the version and exit");
  app_->require_subcommand(1)->footer(examples)->get_formatter()->column_width(32);
}

Parser::~Parser() = default;

CLI::App& Parser::add_command(const char* name, const char* help, const char* examples) {
  return *app_->add_subcommand(name, help)->footer(examples)->group("Commands");
}

std::string Parser::help() const { return app_->help(); }

const CLI::App* Parser::parse(int argc, const char* const* argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw wrong_usage(*app_, error.what());
  }
  return app_->get_subcommands()[0];
}

}  // namespace ingot

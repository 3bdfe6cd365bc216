// The two kinds of failure: the user's (exit status 1) and Ingot's own (exit status 70).
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace ingot {

class Error : public std::exception {
 public:
  explicit Error(std::string text) : text_(std::move(text)) {}
  const char* what() const noexcept override { return text_.c_str(); }

 protected:
  std::string text_;
};

// Says what is wrong, where, and what to do:  throw UserError("...").note("...").help("...");
class UserError : public Error {
 public:
  using Error::Error;
  // Adds an indented "label: text" line.
  UserError& detail(std::string_view label, std::string_view text);
  UserError& note(std::string_view text) { return detail("note", text); }
  UserError& help(std::string_view text) { return detail("help", text); }
};

class InternalError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void fail_assertion(const char* file, int line, std::string_view what);

}  // namespace ingot

#define INGOT_ASSERT(condition) ((condition) ? void() : ::ingot::fail_assertion(__FILE_NAME__, __LINE__, #condition))
#define INGOT_UNREACHABLE(what) ::ingot::fail_assertion(__FILE_NAME__, __LINE__, what)

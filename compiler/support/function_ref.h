// A callback that does not own its target, and is far cheaper to compile than std::function.
#pragma once

#include <type_traits>
#include <utility>

namespace ingot {

template <typename Signature>
class FunctionRef;

template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Target>
    requires(!std::is_same_v<Target, FunctionRef> && std::is_invocable_r_v<Result, const Target&, Arguments...>)
  FunctionRef(const Target& target)
      : target_(reinterpret_cast<const void*>(&target)), invoke_([](const void* erased, Arguments... arguments) {
          const Target& typed = *reinterpret_cast<Target*>(const_cast<void*>(erased));
          return static_cast<Result>(typed(std::forward<Arguments>(arguments)...));
        }) {}

  Result operator()(Arguments... arguments) const { return invoke_(target_, std::forward<Arguments>(arguments)...); }

 private:
  const void* target_;
  Result (*invoke_)(const void*, Arguments...);
};

}  // namespace ingot

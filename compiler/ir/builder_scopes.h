// What the builder remembers about each region. Private to the builder's own files.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/ir/builder.h"
#include "compiler/ir/walk.h"

namespace ingot::ir {

struct Builder::Scopes {
  struct Scope {
    int id = 0;
    std::vector<Op*>* ops = nullptr;
    // Expressions that are known here to equal a constant or an older expression.
    ExprMap<Expr> facts;
    // The least that an i64 polynomial without a constant term is known to be here.
    ExprMap<int64_t> lower_bounds;
    std::unordered_map<std::string, Op*> made;
  };

  // Opens a region's scope for as long as it lives.
  class Entered {
   public:
    Entered(Scopes& scopes, Region& region) : scopes_(scopes) {
      Scope& scope = scopes.all[region.scope];
      scope.id = region.scope;
      scope.ops = &region.ops;
      scopes.open.push_back(&scope);
    }
    ~Entered() { scopes_.open.pop_back(); }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

   private:
    Scopes& scopes_;
  };

  Scope& current() const { return *open.back(); }

  std::map<int, Scope> all;
  std::vector<Scope*> open;
  std::unordered_map<std::string, Value*> small_constants;
};

}  // namespace ingot::ir

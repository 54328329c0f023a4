#pragma once

// A module is a struct of layers that lists them, so that their variables can be named, listed,
// counted and frozen together:
//
//   struct Block {
//     RMSNorm norm;
//     Dense up{256}, down{64};
//     WEFT_MEMBERS(norm, up, down)
//     Value operator()(const Value& x) { return x + down(silu(up(norm(x)))); }
//   };
//   Module<Block> block;  // Its variables will be "norm.weight", "up.weight", "up.bias", ...

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/layer.h"
#include "weft/weights.h"

// A member may be a layer, a module or a Variable; or a container, a map with strings for keys, an
// optional or a smart pointer of such. Its name is the one given here, less any "_" at the end.
// This must be public.
#define WEFT_MEMBERS(...)                                                               \
  void list_members(::weft::Members& weft_list, const ::std::string& weft_path) const { \
    weft_list.add_each(weft_path, #__VA_ARGS__, __VA_ARGS__);                           \
  }

#pragma GCC visibility push(default)
namespace weft {

// All the layers and variables inside a module, or inside anything else that can be a member. It
// refers to them, and is made on the way into the functions below.
class Members {
 public:
  template <class T>
  Members(const T& module) {
    add("", module);
  }

  // For WEFT_MEMBERS. `names` have commas between them.
  template <class... T>
  void add_each(const std::string& path, std::string_view names, const T&... members) {
    (add(joined(path, take_name(names)), members), ...);
  }

 private:
  friend void name_variables(const Members&, const std::string&, Location);
  friend Variables variables_of(const Members&, Location);
  friend void freeze(const Members&);
  friend void unfreeze(const Members&);
  friend RestoreOptions from_pytorch(const Members&, Location);

  template <class T>
  void add(const std::string& path, const T& member) {
    if constexpr (requires { member.list_members(*this, path); }) {
      member.list_members(*this, path);
    } else if constexpr (std::is_base_of_v<Layer, T>) {
      entries_.push_back({path, &member, {}});
    } else if constexpr (std::is_same_v<T, Variable>) {
      entries_.push_back({path, nullptr, member});
    } else if constexpr (requires { member.begin()->second; }) {
      for (const auto& [key, item] : member) add(joined(path, key), item);
    } else if constexpr (requires { member.begin(); }) {
      for (int index = 0; const auto& item : member)
        add(joined(path, std::to_string(index++)), item);
    } else {
      static_assert(
          requires { *member; },
          "a member must be a layer, a Variable, a struct with WEFT_MEMBERS, or hold such");
      if (member) add(path, *member);
    }
  }

  static std::string joined(const std::string& path, std::string_view name);
  static std::string_view take_name(std::string_view& names);

  void name(const std::string& prefix, Location where) const;
  // Each once.
  std::vector<Layer::Owned> owned() const;
  std::vector<Layer::Owned> owned_once_called(Location where) const;
  void set_frozen(bool is_frozen) const;

  // A layer or a variable.
  struct Entry {
    std::string path;
    const Layer* layer;
    Variable variable;
  };
  std::vector<Entry> entries_;
};

// Has the layers name their variables as PyTorch would, after `prefix` and a dot if there is one:
// "blocks.0.attention.query.weight". No scope changes these names. It must come before the layers'
// first call. A layer that is there twice keeps its first name, and a Variable keeps its own.
void name_variables(const Members& module, const std::string& prefix = "", Location where = here());

// A `T` whose variables are named after its members.
template <class T>
class Module : public T {
 public:
  Module() { name_variables(*this); }
  template <class First, class... Others>
  explicit Module(First&& first,
                  Others&&... others) requires(!std::is_same_v<std::remove_cvref_t<First>, Module>)
      : T(std::forward<First>(first), std::forward<Others>(others)...) {
    name_variables(*this);
  }
};

// In the order of the members, each once, frozen or not. Layers make their variables when they are
// first called, so it throws if there are layers but no variables yet.
Variables variables_of(const Members& module, Location where = here());
// How many numbers those hold that are trainable now.
std::int64_t parameter_count(const Members& module, Location where = here());

// Later calls of `minimize` leave these variables alone, also those that are yet to be made.
// A batch norm's averages still move in Mode::training.
void freeze(const Members& module);
void unfreeze(const Members& module);

// For restore_weights, to read the state_dict of a PyTorch module with the same members: only this
// module's variables, cast, and with kernels transposed.
RestoreOptions from_pytorch(const Members& module, Location where = here());

}  // namespace weft
#pragma GCC visibility pop

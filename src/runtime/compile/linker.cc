#include "runtime/compile/linker.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/state/variable_state.h"
#include "program/passes/arena.h"
#include "runtime/lower/declined.h"

namespace weft {
namespace {

using Life = Passed::Life;
using SourceKind = CompiledSegment::Source::Kind;

constexpr std::size_t bytes_per_place = 64;

}  // namespace

Linker::Source Linker::Storage::source(Shape shape) const {
  return {kind == Kind::input      ? SourceKind::input
          : kind == Kind::variable ? SourceKind::variable
          : kind == Kind::constant ? SourceKind::constant
                                   : SourceKind::run_count,
          index, std::move(shape), constant ? *constant : Tensor()};
}

Linker::Linker(const SegmentSpec& spec, int slot_count, std::span<const Tensor> inputs,
               const VariableTypes& variables, Device& device, Environment& environment)
    : spec_(spec),
      inputs_(inputs),
      variables_(variables),
      device_(device),
      environment_(environment),
      slots_(slot_count) {
  linking_.places.reserve(2 * slot_count);
  storages_.reserve(slot_count + variables.shapes.size());
  compiled_->arguments.reserve(inputs.size() + variables.shapes.size());
  for (int i = 0; i < std::ssize(variables.shapes); ++i) {
    const VariableBinding::Use& use = variables.binding.variables[i];
    const Life life = use.is_written    ? Life::written
                      : use.is_unsteady ? Life::passing
                                        : Life::steady;
    add({Kind::variable, use.state->dtype, life, i,
         variables.shapes[i] ? variables.shapes[i]->count() : 0});
  }
  for (const auto& [slot, variable] : variables.binding.handles) {
    const std::optional<Shape>& shape = variables.shapes[variable];
    slots_[slot] = whole(variable, shape ? &shape->dims() : nullptr);
    slots_[slot].variable = variables.binding.variables[variable].state;
    slots_[slot].handle = slot;
  }
}

Passed& Linker::operator[](int slot) {
  Passed& value = slots_[slot];
  const int constant = slot - int(inputs_.size());
  if (value.dtype != DType::unknown || constant >= std::ssize(spec_.constants)) return value;
  const Tensor& tensor = constant < 0 ? inputs_[slot] : spec_.constants[constant].second;
  const Dims* const dims = &tensor.shape().dims();
  if (is_handle(tensor.dtype()))
    return value = {.dtype = tensor.dtype(), .dims = dims, .handle = slot};
  if (constant >= 0) return value = add_constant(tensor);
  value = whole(add({Kind::input, tensor.dtype(), Life::passing, slot, tensor.count()}), dims);
  if (spec_.inputs[slot].is_key) value.known = &tensor;
  return value;
}

int Linker::add(Storage storage) {
  storages_.push_back(storage);
  return static_cast<int>(storages_.size()) - 1;
}

int Linker::add_temporary(DType dtype, int64_t count) {
  return add({.kind = Kind::temporary, .dtype = dtype, .count = count});
}

Passed Linker::whole(int storage, const Dims* dims) const {
  const Storage& held = storages_[storage];
  return {.dtype = held.dtype,
          .dims = dims,
          .storage = storage,
          .storage_count = held.count,
          .life = held.life};
}

Passed Linker::add_constant(const Tensor& tensor) {
  return whole(add({Kind::constant, tensor.dtype(), Life::steady, 0, tensor.count(), &tensor}),
               &tensor.shape().dims());
}

Passed Linker::temporary(DType dtype, Dims dims) {
  const int storage = add_temporary(dtype, Shape(dims).count());
  return whole(storage, &dims_.emplace_back(std::move(dims)));
}

Passed Linker::window(const Passed& in, Dims dims, int64_t first, int64_t step) {
  const int outer = in.known ? add_constant(*in.known).storage : in.storage;
  const int storage = add({.kind = Kind::window,
                           .dtype = in.dtype,
                           .index = outer,
                           .count = product(dims),
                           .offset = first * size_of(in.dtype),
                           .step = step * int64_t(size_of(in.dtype))});
  return whole(storage, &dims_.emplace_back(std::move(dims)));
}

Passed Linker::known(Tensor value) {
  const Tensor& kept = tensors_.emplace_back(std::move(value));
  return {kept.dtype(), &kept.shape().dims(), &kept};
}

Passed Linker::zeros(DType dtype, Dims dims) {
  Passed value = add_constant(tensors_.emplace_back(dtype, Shape()));
  value.strides = &dims_.emplace_back(dims.size(), 0);
  value.dims = &dims_.emplace_back(std::move(dims));
  return value;
}

const CompiledBlock& Linker::compile(const Block& block) {
  block_ = &block;
  passed_.clear();
  for (const Block::Port& port : block.inputs) {
    Passed& input = passed_.emplace_back((*this)[port.slot]);
    // A scan has no value for what is asked of a list.
    decline_unless(input.dtype != DType::unknown || input.variable);
    if (input.known) input.storage = -1;
    if (input.storage < 0) continue;
    Storage& storage = storages_[input.storage];
    if (std::exchange(storage.seen_by, int(blocks_.size())) != std::ssize(blocks_))
      storage.seen_as = int(passed_.size()) - 1;
    input.storage = storage.seen_as;
  }
  std::shared_ptr<const CompiledBlock> found;
  if (block.form) {
    key_.clear();
    append_key(key_, passed_);
    found =
        std::static_pointer_cast<const CompiledBlock>(environment_.programs.find(block.form, key_));
  }
  if (!found) {
    found = compile_block(block, passed_, device_, environment_);
    if (block.form) environment_.programs.add(block.form, key_, found, found->footprint);
    compiled_->footprint += found->footprint;
  }
  return *blocks_.emplace_back(std::move(found));
}

// The block's arguments, and then its hoisted values.
std::vector<int>& Linker::add_arguments() {
  const CompiledBlock& block = *blocks_.back();
  std::vector<int>& storages = launch_storages_;
  storages.clear();
  for (const CompiledBlock::Argument& argument : block.arguments) {
    int number = 0;
    if (argument.run_count) {
      const int index = static_cast<int>(compiled_->run_counts.size());
      compiled_->run_counts.push_back(argument.run_count);
      number = add({.kind = Kind::run_count, .index = index});
    } else if (argument.weight) {
      number = add_constant(argument.weight).storage;
    } else {
      number = slots_[block_->inputs[argument.input].slot].storage;
    }
    storages.push_back(number);
    if (storages_[number].kind == Kind::window) number = storages_[number].index;
    use_argument(number, argument.is_used);
  }
  for (const CompiledBlock::Steady& steady : block.hoisted)
    storages.push_back(add_steady(steady, storages));
  return storages;
}

void Linker::use_argument(int number, bool is_used) {
  Storage& storage = storages_[number];
  if (!storage.is_argument()) return;
  if (storage.number < 0) {
    storage.number = static_cast<int>(compiled_->arguments.size());
    const Source source = storage.source();
    compiled_->arguments.push_back(
        {source.kind, source.constant ? int(compiled_->constants.size()) : source.index});
    if (source.constant) compiled_->constants.push_back(source.constant);
  }
  compiled_->arguments[storage.number].is_used |= is_used;
}

int Linker::add_steady(const CompiledBlock::Steady& steady, std::span<const int> storages) {
  const auto lasts = [&](std::size_t i) { return storages_[storages[i]].life == Life::steady; };
  const std::span<const int> origins = block_->origins;
  if (!std::ranges::all_of(steady.inputs, lasts)) {
    // It is steady only within a loop.
    std::vector<int> arguments;
    for (const std::size_t input : steady.inputs)
      use_argument(arguments.emplace_back(storages[input]), true);
    const auto [found, is_new] = passing_steady_.try_emplace({steady.work.get(), arguments});
    if (!is_new) return found->second;
    arguments.push_back(found->second = add_temporary(u8, steady.work->bytes()));
    add_launch({steady.work->executable(), 0, origins.subspan(steady.origins.back(), 1)},
               arguments);
    return arguments.back();
  }
  const int number = static_cast<int>(steady_uses_.size());
  SteadyValues::Use& use = steady_uses_.emplace_back();
  use = {steady.work, {}, {steady.origins.begin(), steady.origins.end()}};
  for (int& origin : use.origins) origin = origins.empty() ? origin : origins[origin];
  for (const std::size_t input : steady.inputs) {
    const Storage& from = storages_[storages[input]];
    using From = SteadyValues::Input::Kind;
    use.inputs.push_back(from.kind == Kind::steady ? SteadyValues::Input{From::earlier, from.number}
                         : from.constant ? SteadyValues::Input{From::constant, 0, *from.constant}
                                         : SteadyValues::Input{From::variable, from.index});
  }
  return add({.kind = Kind::steady, .life = Life::steady, .number = number});
}

void Linker::add_launch(Linking::Launch launch, std::span<const int> storages) {
  if (!launch.executable) return;
  for (const int number : storages) {
    const Storage& storage = storages_[number];
    linking_.places.push_back(storage.kind == Kind::window
                                  ? Linking::Place{storage.index, storage.offset, storage.step}
                                  : Linking::Place{number});
    storages_[linking_.places.back().argument].last_launch = int(linking_.launches.size());
  }
  launch.place_count = storages.size();
  linking_.launches.push_back(std::move(launch));
}

void Linker::repeat(int64_t times, std::span<const int> outputs) {
  std::vector<int>& storages = add_arguments();
  storages.insert(storages.end(), outputs.begin(), outputs.end());
  add_launch({blocks_.back()->executable, 0, block_->origins, times}, storages);
}

void Linker::launch() {
  const CompiledBlock& block = *blocks_.back();
  std::vector<int>& storages = add_arguments();
  const int first = static_cast<int>(storages_.size());
  for (const auto& [dtype, count] : block.computed) storages.push_back(add_temporary(dtype, count));
  for (const Reuse& reuse : block.reuses)
    donors_.push_back({storages[reuse.input], first + int(reuse.output),
                       int(linking_.launches.size()), reuse.only_appends});
  add_launch({block.executable, 0, block_->origins}, storages);

  // A variable's storage has its number.
  const auto variable = [&](int input) { return slots_[block_->inputs[input].slot].storage; };
  for (const int input : block.updated) compiled_->updated.push_back(variable(input));
  for (const auto& [input, value] : block.replaced)
    replaced_.emplace_back(variable(input), result(value, first));
  for (std::size_t i = 0; i < block.results.size(); ++i)
    slots_[block_->outputs[i].slot] = result(block.results[i], first);
}

Passed Linker::result(const CompiledBlock::Result& given, int first_computed) {
  using Kind = CompiledBlock::Result::Kind;
  if (given.kind == Kind::known) return {given.dtype, &given.dims, &given.tensor};
  if (given.kind == Kind::handle) return slots_[block_->inputs[given.index].slot];
  Passed value =
      whole(given.kind == Kind::computed ? first_computed + given.index
            : given.kind == Kind::input  ? slots_[block_->inputs[given.index].slot].storage
                                         : add_constant(given.tensor).storage,
            &given.dims);
  value.strides = given.strides ? &*given.strides : nullptr;
  value.offset = given.offset;
  value.holds_image = given.holds_image;
  value.image_dims = given.image_dims ? &*given.image_dims : nullptr;
  return value;
}

// Until `number_outputs`, a computed one has its storage as its index.
Linker::Source Linker::source_of(const Passed& value) {
  decline_unless(value.dtype != DType::unknown || value.variable);
  if (value.known) return {SourceKind::constant, 0, *value.dims, *value.known};
  if (value.handle >= 0) {
    const int constant = value.handle - int(inputs_.size());
    const Tensor& handle = constant < 0 ? inputs_[value.handle] : spec_.constants[constant].second;
    return constant < 0 ? Source{SourceKind::input, value.handle, handle.shape()}
                        : Source{SourceKind::constant, 0, handle.shape(), handle};
  }
  Storage& storage = storages_[value.storage];
  storage.is_kept = true;
  if (storage.is_argument()) return storage.source(*value.dims);
  if (!storage.output_dims) storage.output_dims = value.dims;
  return {SourceKind::computed, value.storage, *value.dims};
}

void Linker::number_outputs() {
  for (Storage& storage : storages_) {
    if (!storage.output_dims) continue;
    storage.number = static_cast<int>(compiled_->computed.size());
    compiled_->computed.push_back({storage.dtype, *storage.output_dims});
  }
  const auto renumber = [&](Source& source) {
    if (source.kind == SourceKind::computed) source.index = storages_[source.index].number;
  };
  std::ranges::for_each(compiled_->outputs, renumber);
  for (auto& [variable, source] : compiled_->replaced) renumber(source);

  for (const auto& [from, to, launch, only_appends] : donors_) {
    Storage &donor = storages_[from], &output = storages_[to];
    if (!donor.is_argument() || donor.is_kept || !output.output_dims || !is_plain(donor.dtype) ||
        donor.dtype != output.dtype)
      continue;
    const auto takes_its_place = [&, from = from](const std::pair<int, Source>& entry) {
      return entry.first == from && entry.second.kind == SourceKind::computed &&
             entry.second.index == output.number;
    };
    const bool may_give =
        donor.kind == Kind::input
            ? only_appends || donor.last_launch == launch
            : only_appends && std::ranges::any_of(compiled_->replaced, takes_its_place);
    if (!may_give) continue;
    donor.is_kept = true;
    compiled_->computed[output.number].donor = donor.source();
  }
}

void Linker::place_temporaries() {
  const int arguments = static_cast<int>(compiled_->arguments.size());
  const int inputs = arguments + int(steady_uses_.size());
  const auto bytes_of = [](const Storage& storage) {
    return std::size_t(std::max<int64_t>(storage.count, 1)) * size_of(storage.dtype);
  };
  Arena arena;
  std::vector<Storage*> dying;
  auto place = linking_.places.begin();
  for (int i = 0; i < std::ssize(linking_.launches); ++i) {
    for (const auto end = place + int(linking_.launches[i].place_count); place != end; ++place) {
      Storage& storage = storages_[place->argument];
      if (storage.number >= 0) {
        place->argument = storage.number + (storage.is_argument()          ? 0
                                            : storage.kind == Kind::steady ? arguments
                                                                           : inputs);
        continue;
      }
      if (!std::exchange(storage.is_placed, true))
        storage.offset = arena.allocate(bytes_of(storage));
      place->argument = Linking::Place::arena;
      place->offset += storage.offset;
      if (storage.last_launch != i) continue;
      storage.last_launch = -1;
      dying.push_back(&storage);
    }
    for (const Storage* storage : dying) arena.release(storage->offset, bytes_of(*storage));
    dying.clear();
  }
  linking_.arena_bytes = arena.size();
}

std::shared_ptr<const CompiledSegment> Linker::finish(
    std::span<const int> outputs, WeakTable<Dims, const SteadyValues>& steady_values) && {
  compiled_->outputs.reserve(outputs.size());
  for (const int slot : outputs) compiled_->outputs.push_back(source_of((*this)[slot]));
  for (const auto& [variable, value] : replaced_)
    compiled_->replaced.emplace_back(variable, source_of(value));
  number_outputs();
  compiled_->device_memory = device_.memory();
  compiled_->footprint += bytes_per_place * (linking_.places.size() + slots_.size());
  if (block_->form) {
    place_temporaries();
    linking_.places.shrink_to_fit();
    compiled_->executable = device_.link(std::move(linking_));
  } else {
    // The whole segment is one block, which takes its arguments in the same order.
    compiled_->executable = blocks_[0]->executable;
    compiled_->strings = {blocks_[0], &blocks_[0]->strings};
  }
  if (!steady_uses_.empty())
    compiled_->hoisted =
        SteadyValues::find(std::move(steady_uses_),
                           variables_.is_fixed ? &variables_.binding : nullptr, steady_values);
  return compiled_;
}

}  // namespace weft

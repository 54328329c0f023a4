#pragma once

#include <deque>

#include "runtime/compile/compiled_block.h"
#include "runtime/compile/compiled_segment.h"

namespace weft {

// Makes a segment's program of its blocks', which it compiles only if the cache lacks them.
class Linker {
 public:
  // `inputs` and `variables` are those of a run.
  Linker(const SegmentSpec& spec, int slot_count, std::span<const Tensor> inputs,
         const VariableTypes& variables, Device& device, Environment& environment);

  Passed& operator[](int slot);

  // For the inputs that are in its slots now.
  const CompiledBlock& compile(const Block& block);
  // Launches the block that was compiled last, and fills the slots of its outputs.
  void launch();
  // The same for a loop's body, whose outputs go to these storages.
  void repeat(std::int64_t times, std::span<const int> outputs);

  // Dense values for loops: a new one, and part of one that moves on by `step` elements each time.
  Passed temporary(DType dtype, Dims dims);
  Passed window(const Passed& whole, Dims dims, std::int64_t first, std::int64_t step);
  Passed known(Tensor value);
  Passed zeros(DType dtype, Dims dims);

  std::shared_ptr<const CompiledSegment> finish(
      std::span<const int> outputs, WeakTable<Dims, const SteadyValues>& steady_values) &&;

 private:
  using Source = CompiledSegment::Source;

  // The first four are the segment's arguments.
  enum class Kind : std::uint8_t {
    input,
    variable,
    constant,
    run_count,
    steady,
    temporary,
    window
  };
  struct Storage {
    bool is_argument() const { return kind <= Kind::run_count; }
    Source source(Shape shape = {}) const;

    Kind kind;
    DType dtype = u8;
    Passed::Life life = Passed::Life::passing;
    // Which of its kind it is. Of a window, the storage that it is in.
    int index = 0;
    std::int64_t count = 0;
    const Tensor* constant = nullptr;
    // Its number among the arguments, the hoisted values or the computed outputs.
    int number = -1;
    // In bytes: where a window or a temporary starts, and how far a window moves.
    std::size_t offset = 0;
    std::ptrdiff_t step = 0;
    int last_launch = -1;
    // Of a temporary that is an output.
    const Dims* output_dims = nullptr;
    bool is_placed = false, is_kept = false;
    // The last block of which it was an input, and its number there.
    int seen_by = -1, seen_as = 0;
  };
  struct Donor {
    int storage, output, launch;
    bool only_appends;
  };

  int add(Storage storage);
  int add_temporary(DType dtype, std::int64_t count);
  Passed whole(int storage, const Dims* dims) const;
  Passed add_constant(const Tensor& tensor);
  std::vector<int>& add_arguments();
  void use_argument(int number, bool is_used);
  int add_steady(const CompiledBlock::Steady& steady, std::span<const int> storages);
  void add_launch(Linking::Launch launch, std::span<const int> storages);
  Passed result(const CompiledBlock::Result& given, int first_computed);
  Source source_of(const Passed& value);
  void number_outputs();
  void place_temporaries();

  const SegmentSpec& spec_;
  std::span<const Tensor> inputs_;
  const VariableTypes& variables_;
  Device& device_;
  Environment& environment_;
  std::shared_ptr<CompiledSegment> compiled_ = std::make_shared<CompiledSegment>();
  std::vector<Passed> slots_;
  std::vector<Storage> storages_;
  // Until the end, a place's argument is a storage.
  Linking linking_;
  std::vector<std::shared_ptr<const CompiledBlock>> blocks_;
  std::vector<std::pair<int, Passed>> replaced_;
  std::vector<SteadyValues::Use> steady_uses_;
  std::vector<Donor> donors_;
  std::deque<Dims> dims_;
  std::deque<Tensor> tensors_;
  // What is steady only within a loop, by its work and its inputs' storages.
  absl::flat_hash_map<std::pair<const SteadyWork*, std::vector<int>>, int> passing_steady_;
  // The block that was compiled last, and its inputs.
  const Block* block_ = nullptr;
  std::vector<Passed> passed_;
  Dims key_;
  std::vector<int> launch_storages_;
};

}  // namespace weft

#include "ops/control/persistent_array.h"

#include <vector>

namespace weft {
namespace {

constexpr int bits_per_level = 4;
constexpr int fan_out = 1 << bits_per_level;

std::int64_t capacity(int height) { return std::int64_t{fan_out} << (bits_per_level * height); }
int slot(std::int64_t index, int height) { return (index >> (bits_per_level * height)) % fan_out; }

}  // namespace

// Only one of the two is in use.
struct PersistentArray::Block {
  std::vector<BlockRef> children;
  Tensors elements;
};

PersistentArray::Block& PersistentArray::writable(BlockRef& block, int height) {
  if (!block) {
    block = std::make_shared<Block>();
    height > 0 ? block->children.resize(fan_out) : block->elements.resize(fan_out);
  } else if (block.use_count() > 1) {
    block = std::make_shared<Block>(*block);
  }
  return *block;
}

void PersistentArray::grow() {
  ++height_;
  if (!root_) return;
  BlockRef below = std::move(root_);
  root_ = nullptr;
  writable(root_, height_).children[0] = std::move(below);
}

Tensor PersistentArray::get(std::int64_t index) const {
  const Block* block = index < capacity(height_) ? root_.get() : nullptr;
  for (int height = height_; block && height > 0; --height) {
    block = block->children[slot(index, height)].get();
  }
  return block ? block->elements[slot(index, 0)] : Tensor();
}

void PersistentArray::set(std::int64_t index, Tensor element) {
  while (index >= capacity(height_)) grow();
  BlockRef* block = &root_;
  for (int height = height_; height > 0; --height) {
    block = &writable(*block, height).children[slot(index, height)];
  }
  writable(*block, 0).elements[slot(index, 0)] = std::move(element);
}

void PersistentArray::visit_block(const BlockRef& block, int height, std::int64_t first,
                                  const Visitor& visit) {
  if (!block) return;
  for (int i = 0; i < fan_out; ++i) {
    if (height > 0) {
      visit_block(block->children[i], height - 1, first + i * capacity(height - 1), visit);
    } else if (block->elements[i]) {
      visit(first + i, block->elements[i]);
    }
  }
}

void PersistentArray::for_each(const Visitor& visit) const {
  visit_block(root_, height_, 0, visit);
}

void PersistentArray::merge_block(BlockRef& into, const BlockRef& from, int height,
                                  Combine combine) {
  if (!from) return;
  if (!into) {
    into = from;
    return;
  }
  Block& block = writable(into, height);
  for (int i = 0; i < fan_out; ++i) {
    if (height > 0) {
      merge_block(block.children[i], from->children[i], height - 1, combine);
    } else if (const Tensor& element = from->elements[i]) {
      block.elements[i] = block.elements[i] ? combine(block.elements[i], element) : element;
    }
  }
}

void PersistentArray::merge(PersistentArray other, Combine combine) {
  while (height_ < other.height_) grow();
  while (other.height_ < height_) other.grow();
  merge_block(root_, other.root_, height_, combine);
}

}  // namespace weft

#include "ops/nn/ctc/beam_search.h"

#include "core/interruption.h"
#include "core/memory_budget.h"

namespace weft::ctc {

bool BeamSearch::would_keep(double total) const {
  return total > (std::ssize(beam_) < width_ ? impossible : prefixes_[beam_[0]].now.total);
}

void BeamSearch::advance(std::span<const double> scores) {
  Dims parents = beam_;
  std::ranges::sort(parents, likelier());
  for (const int64_t index : beam_) prefixes_[index].before = prefixes_[index].now;
  for (const int64_t index : parents) {
    Prefix& prefix = prefixes_[index];
    Chances& now = prefix.now;
    if (prefix.parent >= 0) {
      if (const Prefix& parent = prefixes_[prefix.parent]; parent.now.total != impossible) {
        const bool repeats = parent.label == prefix.label;
        now.label = log_sum(now.label, repeats ? parent.before.blank : parent.before.total);
      }
      now.label += scores[prefix.label];
    }
    now.blank = prefix.before.total + scores.back();
    now.total = log_sum(now.blank, now.label);
  }
  std::ranges::make_heap(beam_, likelier());
  for (const int64_t parent : parents) {
    if (would_keep(prefixes_[parent].before.total)) extend(parent, scores);
  }
}

void BeamSearch::extend(int64_t parent, std::span<const double> scores) {
  Interruption::check();
  const Prefix from = prefixes_[parent];
  for (int64_t label = 0; label < std::ssize(scores) - 1; ++label) {
    const auto known = children_.find({parent, label});
    int64_t child = known == children_.end() ? -1 : known->second;
    if (child >= 0 && prefixes_[child].now.total != impossible) continue;
    const double total =
        scores[label] + (label == from.label ? from.before.blank : from.before.total);
    if (!would_keep(total)) {
      // As in TensorFlow, one that has just left the beam is not extended either.
      if (child >= 0) prefixes_[child].before = {};
      continue;
    }
    if (child < 0) {
      if (prefixes_.size() == prefixes_.capacity())
        require_room(4 * prefixes_.size() * sizeof from);
      child = children_[{parent, label}] = std::ssize(prefixes_);
      prefixes_.push_back({parent, label});
    }
    if (std::ssize(beam_) == width_) {
      std::ranges::pop_heap(beam_, likelier());
      prefixes_[beam_.back()].now = {};
      beam_.pop_back();
    }
    prefixes_[child].now = {.label = total, .total = total};
    beam_.push_back(child);
    std::ranges::push_heap(beam_, likelier());
  }
}

std::vector<Transcript> BeamSearch::best(int64_t count) {
  require(count <= std::ssize(beam_), "top_paths is ", count, ", but there are only ", beam_.size(),
          " transcripts");
  Dims order = beam_;
  std::ranges::sort(order, likelier());
  std::vector<Transcript> transcripts(count);
  for (int64_t rank = 0; Transcript & transcript : transcripts) {
    const Prefix* prefix = &prefixes_[order[rank++]];
    transcript.log_probability = prefix->now.total;
    for (; prefix->parent >= 0; prefix = &prefixes_[prefix->parent]) {
      transcript.labels.push_back(prefix->label);
    }
    std::ranges::reverse(transcript.labels);
  }
  return transcripts;
}

}  // namespace weft::ctc

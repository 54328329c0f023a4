#include "weft/summary_writer.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <fstream>
#include <mutex>

#include "core/dims.h"
#include "core/tensors.h"
#include "formats/files.h"
#include "formats/histogram.h"
#include "formats/image.h"
#include "formats/tfrecord.h"
#include "graph/build/builder.h"
#include "import/tensorflow/export.h"
#include "proto/weft/graph.pb.h"

namespace weft {
namespace {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Tensor as_bytes(const Tensor& image) {
  if (image.dtype() == u8) return image;
  const Tensor scaled = image.cast(f32).clone();
  for (float& value : scaled.data<float>())
    value = value > 0 ? std::round(255 * std::min(value, 1.0f)) : 0;
  return scaled.cast(u8);
}

}  // namespace

struct SummaryWriter::State {
  template <class Fill>
  void write(std::int64_t step, Fill fill) {
    proto::Event event;
    event.set_wall_time(seconds_now());
    event.set_step(step);
    fill(event);
    const std::string bytes = framed(event.SerializeAsString());
    const std::lock_guard lock(mutex);
    if (!(file << bytes << std::flush)) fail_on_file("write", path, errno);
  }

  template <class Fill>
  void write_value(std::string_view tag, std::int64_t step, Fill fill) {
    write(step, [&](proto::Event& event) {
      proto::Summary::Value& value = *event.mutable_summary()->add_value();
      value.set_tag(std::string(tag));
      naming_file(tag, [&] { fill(value); });
    });
  }

  std::filesystem::path path;
  std::ofstream file;
  std::mutex mutex;
};

SummaryWriter::SummaryWriter(const std::filesystem::path& folder)
    : state_(std::make_shared<State>()) {
  // TensorBoard reads a folder's files in the order of their names.
  static std::atomic<int> serial = 100'000;
  create_folder(folder);
  state_->path = folder / cat("events.out.tfevents.", std::to_string(seconds_now()), '.', getpid(),
                              '.', serial++);
  state_->file.open(state_->path, std::ios::binary | std::ios::app);
  state_->write(0, [](proto::Event& event) { event.set_file_version("brain.Event:2"); });
}

void SummaryWriter::scalar(std::string_view tag, double value, std::int64_t step) const {
  state_->write_value(tag, step,
                      [&](auto& out) { out.set_simple_value(static_cast<float>(value)); });
}

void SummaryWriter::histogram(std::string_view tag, const Tensor& values, std::int64_t step) const {
  state_->write_value(tag, step, [&](auto& out) {
    fill_histogram(values.cast(f64).data<double>(), *out.mutable_histo());
  });
}

void SummaryWriter::image(std::string_view tag, const Tensor& image, std::int64_t step) const {
  state_->write_value(tag, step, [&](proto::Summary::Value& out) {
    Dims dims = image.shape().dims();
    if (dims.size() == 2) dims.push_back(1);
    require(dims.size() == 3 && dims[2] <= 4 && image.count() > 0 &&
                (image.dtype() == u8 || is_float(image.dtype())),
            "an image must be u8 or floats of [height, width] and up to 4 channels, got ",
            type_text(image));
    proto::Summary::Image& picture = *out.mutable_image();
    picture.set_png(encode_png(as_bytes(image).reshaped(dims), -1));
    picture.set_height(static_cast<int>(dims[0]));
    picture.set_width(static_cast<int>(dims[1]));
    picture.set_channels(static_cast<int>(dims[2]));
  });
}

void SummaryWriter::graph(const Graph& graph) const {
  proto::GraphDef definition;
  export_graph(GraphAccess::state(graph).main, definition);
  state_->write(0,
                [&](proto::Event& event) { event.set_graph_def(definition.SerializeAsString()); });
}

void SummaryWriter::restart_at(std::int64_t step) const {
  state_->write(step, [](proto::Event& event) { event.mutable_session_log()->set_status(1); });
}

}  // namespace weft

#pragma once

#include <verilated.h>

#include <cstring>
#include <random>
#include <stdexcept>

#include "devices/fpga/bus.h"

namespace weft::fpga {

// Drives Verilator's model of the RTL, clock by clock.
template <class Model>
class SimulatedBus final : public Bus {
 public:
  // Each stream holds back in this share of the clocks.
  explicit SimulatedBus(double stalls = 0) : stalls_(stalls), model_(with_one_thread(context_)) {
    model_.s_axil_awvalid = model_.s_axil_wvalid = model_.s_axil_arvalid = 0;
    model_.s_axis_pixel_tvalid = model_.s_axis_weight_tvalid = model_.m_axis_result_tready = 0;
    model_.s_axil_bready = model_.s_axil_rready = 1;
    model_.s_axil_wstrb = 15;
    model_.aresetn = 0;
    clock([] {});
    model_.aresetn = 1;
    const std::uint32_t shape = read(address::shape);
    inputs_ = shape >> 8 & 255;
    outputs_ = shape >> 16 & 255;
  }

  std::uint32_t read(std::uint32_t address) override {
    std::uint32_t value = 0;
    model_.s_axil_araddr = address;
    handshake(model_.s_axil_arready, model_.s_axil_arvalid, model_.s_axil_arvalid);
    await(model_.s_axil_rvalid, [&] { value = model_.s_axil_rdata; });
    if (model_.s_axil_rresp != 0) throw std::runtime_error("a register could not be read");
    return value;
  }

  void write(std::uint32_t address, std::uint32_t value) override {
    model_.s_axil_awaddr = address;
    model_.s_axil_wdata = value;
    handshake(model_.s_axil_awready, model_.s_axil_awvalid, model_.s_axil_wvalid);
    await(model_.s_axil_bvalid, [] {});
    if (model_.s_axil_bresp != 0) throw std::runtime_error("a register could not be written");
  }

  void stream(std::span<const std::int16_t> pixels, std::span<const std::int16_t> weights,
              std::span<std::int16_t> results) override {
    for (int idle = 0; !pixels.empty() || !weights.empty() || !results.empty(); ++idle) {
      if (idle > patience) throw std::runtime_error("the accelerator's streams have stopped");
      offer(pixels, inputs_, model_.s_axis_pixel_tdata, model_.s_axis_pixel_tvalid);
      offer(weights, 4, model_.s_axis_weight_tdata, model_.s_axis_weight_tvalid);
      model_.m_axis_result_tready = !results.empty() && !stalls();
      bool took_pixel = false, took_weights = false;
      clock([&] {
        took_pixel = model_.s_axis_pixel_tvalid && model_.s_axis_pixel_tready;
        took_weights = model_.s_axis_weight_tvalid && model_.s_axis_weight_tready;
        if (!model_.m_axis_result_tvalid || !model_.m_axis_result_tready) return;
        std::memcpy(results.data(), &model_.m_axis_result_tdata, 2 * outputs_);
        results = results.subspan(outputs_);
        if (results.empty() && !model_.m_axis_result_tlast)
          throw std::runtime_error("the last result is not marked so");
        idle = 0;
      });
      if (took_pixel) pixels = pixels.subspan(inputs_);
      if (took_weights) weights = weights.subspan(4);
      if (took_pixel || took_weights) idle = 0;
      model_.s_axis_pixel_tvalid &= !took_pixel;
      model_.s_axis_weight_tvalid &= !took_weights;
    }
  }

 private:
  static constexpr int patience = 100'000;

  static VerilatedContext* with_one_thread(VerilatedContext& context) {
    context.threads(1);
    return &context;
  }

  bool stalls() { return stalls_ > 0 && random_() < stalls_ * 0x1p32; }

  // `sample` sees the signals just before the rising edge.
  template <class Sample>
  void clock(Sample sample) {
    model_.aclk = 0;
    model_.eval();
    sample();
    model_.aclk = 1;
    model_.eval();
  }

  template <class Sample>
  void await(const CData& signal, Sample sample) {
    bool is_set = false;
    for (int waited = 0; !is_set; ++waited) {
      if (waited > patience) throw std::runtime_error("the accelerator's registers do not answer");
      clock([&] {
        if ((is_set = signal)) sample();
      });
    }
  }

  void handshake(const CData& ready, CData& valid, CData& also_valid) {
    valid = also_valid = 1;
    await(ready, [] {});
    valid = also_valid = 0;
  }

  // A beat that has been offered stays until it is taken.
  template <class Data>
  void offer(std::span<const std::int16_t> words, std::size_t count, Data& data, CData& valid) {
    if (valid || words.empty() || stalls()) return;
    std::memcpy(&data, words.data(), 2 * count);
    valid = 1;
  }

  double stalls_;
  std::mt19937 random_;
  VerilatedContext context_;
  Model model_;
  std::size_t inputs_ = 0, outputs_ = 0;
};

}  // namespace weft::fpga

#include <cmath>
#include <complex>
#include <numbers>

#include "ops/io/wire.h"
#include "ops/op_case.h"

namespace weft::testing {
namespace {

using std::numbers::pi;

std::string chunk(const std::string& name, const std::string& content) {
  return name + bytes_of(int(content.size())) + content + std::string(content.size() % 2, '\0');
}

// Two samples of two channels at 8 kHz, after a chunk of odd size that says nothing of the sound.
std::string wav_file(std::int16_t bits) {
  const std::string format = bytes_of<std::int16_t>(1) + bytes_of<std::int16_t>(2) +
                             bytes_of(8000) + bytes_of(32000) + bytes_of<std::int16_t>(4) +
                             bytes_of(bits);
  std::string samples;
  for (const std::int16_t sample : {16384, -32768, 0, 8192}) samples += bytes_of(sample);
  return chunk("RIFF",
               "WAVE" + chunk("fmt ", format) + chunk("LIST", "odd") + chunk("data", samples));
}

// By the definition of the Fourier transform, for windows of 6 samples, 3 apart, padded to 8.
Tensor magnitudes(const Tensor& sound, double power) {
  return tabulate({sound.shape()[1], (sound.shape()[0] - 3) / 3, 5}, [&](const Dims& index) {
    std::complex<double> total;
    for (int t = 0; t < 6; ++t) {
      const double weighted =
          std::pow(std::sin(pi * t / 6), 2) * at(sound, {index[1] * 3 + t, index[0]});
      total += weighted * std::polar(1.0, -2 * pi * t * double(index[2]) / 8);
    }
    return std::pow(std::abs(total), power);
  });
}

std::vector<OpCase> rows() {
  const Tensor wav = text(wav_file(16));
  const Tensor sound = uniform({14, 2}, -1, 1).cast(f32);
  const Attrs::value_type window = {"window_size", 6};
  const Attrs::value_type stride = {"stride", 3};
  const Tensor powers = Tensor::of<float>({1, 4, 9, 16, 25, 16, 9, 4, 1}, {1, 1, 9});
  const Attrs three_bands = {{"filterbank_channel_count", 3},
                             {"dct_coefficient_count", 2},
                             {"lower_frequency_limit", 500},
                             {"upper_frequency_limit", 7000}};
  return {
      {
          .op = "DecodeWav",
          .samples =
              {
                  {{wav}, {}, {values({0.5, -1, 0, 0.25}, {2, 2}), integer(8000)}},
                  {{wav},
                   {{"desired_channels", 1}, {"desired_samples", 3}},
                   {values({0.5, 0, 0}, {3, 1})}},
                  {{wav},
                   {{"desired_channels", 3}, {"desired_samples", 1}},
                   {values({0.5, -1, -1}, {1, 3})}},
              },
          .rejects = {{{text("ID3")}, {}, "not a WAV file"},
                      {{text(wav_file(8))}, {}, "must be 16-bit PCM"},
                      {{text(wav_file(16).substr(0, 60))}, {}, "\"data\" is cut short"}},
      },
      {
          .op = "AudioSpectrogram",
          .samples = {{{sound}, {window, stride}, {magnitudes(sound, 1)}},
                      {{sound},
                       {window, stride, {"magnitude_squared", true}},
                       {magnitudes(sound, 2)}},
                      {{sound.rows(0, 5)}, {window, stride}, {values({}, {2, 0, 5})}}},
          .rejects = {{{sound}, {window, {"stride", 0}}, "stride must be positive"},
                      {{sound.reshaped({28})}, {window, stride}, "must have rank 2"}},
      },
      {
          // The coefficients are TensorFlow 2.19's.
          .op = "Mfcc",
          .samples =
              {
                  {{powers, integer(8000)},
                   {{"filterbank_channel_count", 4}, {"dct_coefficient_count", 3}},
                   {values({3.8947437, -1.5216866, -0.309083}, {1, 1, 3})}},
                  {{powers, integer(16000)},
                   three_bands,
                   {values({2.9404802, -1.8080583}, {1, 1, 2})}},
                  {{Tensor(f32, {1, 1, 9}), integer(16000)},
                   three_bands,
                   {values({-67.6819, 0}, {1, 1, 2})}},
              },
          .rejects = {{{powers, integer(4000)}, {}, "over half of the sample rate"},
                      {{powers, integer(8000)},
                       {{"dct_coefficient_count", 41}},
                       "dct_coefficient_count"}},
      },
  };
}

const OpCases cases(rows);

}  // namespace
}  // namespace weft::testing

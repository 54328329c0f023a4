#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

inline double milliseconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

inline double median_ms(double seconds, const std::function<void()>& work) {
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || total < 1000 * seconds; total += times.back())
    times.push_back(milliseconds_of(work));
  return median(times);
}

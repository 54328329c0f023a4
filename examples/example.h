#pragma once

// What every example's `main` does.

#include <weft/weft.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

// The words after the program's name.
struct Arguments {
  std::string text(std::size_t index, const std::string& usual) const {
    return index < words.size() ? words[index] : usual;
  }
  int count(std::size_t index, int usual) const {
    const int value = index < words.size() ? std::atoi(words[index].c_str()) : usual;
    if (value > 0) return value;
    throw weft::Error(weft::Code::invalid_argument,
                      '"' + words[index] + "\" is not a positive number");
  }

  std::vector<std::string> words;
};

inline int run_example(int argc, char** argv, const char* usage,
                       void (*example)(const Arguments&)) {
  const Arguments arguments{{argv + 1, argv + argc}};
  if (arguments.text(0, "").starts_with('-')) {
    std::cerr << "usage: " << argv[0] << ' ' << usage << '\n';
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    example(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

inline std::string read_text(const std::filesystem::path& path) {
  std::ostringstream text;
  if (text << std::ifstream(path).rdbuf()) return text.str();
  throw weft::Error(weft::Code::not_found, "cannot read any text from " + path.string());
}

template <class T>
weft::Value scalar(weft::Graph graph, T value) {
  return graph.constant(weft::Tensor::scalar(value));
}

#include "distributed/config/cluster_file.h"

#include <nlohmann/json.hpp>

#include <set>

#include "formats/files.h"

namespace weft {
namespace {

using Json = nlohmann::json;

// Left to itself, the parser would keep the last of two equal keys, and so drop a job's tasks.
Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, Json& value) {
    require(depth <= 32, "is nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key)
      require(keys.back().insert(value).second, "has the key ", value.dump(), " twice");
    return true;
  };
  try {
    return Json::parse(without_bom(text), watch, true, true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(Code::invalid_argument, message.substr(message.find("] ") + 2));
  }
}

Cluster cluster_in(const Json& file) {
  require(file.contains("cluster") && file["cluster"].is_object(),
          R"(must have the form {"cluster": {"worker": ["HOST:PORT", ...]}})");
  Cluster cluster;
  std::set<std::string> seen;
  for (const auto& [job, addresses] : file["cluster"].items()) {
    require(addresses.is_array(), "the job ", quote(job), " must be a list of addresses");
    for (const Json& address : addresses) {
      require(address.is_string(), "an address must be \"HOST:PORT\", got ", address.dump());
      require(port_of(address) > 0, "the address ", address.dump(), " needs a port other than 0");
      require(seen.insert(address).second, "two tasks have the address ", address.dump());
      cluster[job].push_back(address);
    }
  }
  return cluster;
}

void read_task(const Json& task, ClusterConfig& config) {
  require(task.contains("type") && task["type"].is_string() && task.contains("index") &&
              task["index"].is_number_unsigned(),
          R"("task" must have the form {"type": "worker", "index": 0}, got )", task.dump());
  config.job = task["type"];
  const auto job = config.target.cluster.find(config.job);
  require(job != config.target.cluster.end() && task["index"] < job->second.size(),
          "the cluster has no task ", task.dump());
  config.task = task["index"];
}

void read_settings(const Json& settings, ClusterConfig& config) {
  require(settings.is_object(), "\"weft\" must be an object, got ", settings.dump());
  for (const auto& [key, value] : settings.items()) {
    if (key == "trusted_network") {
      require(value.is_boolean(), key, " must be true or false, got ", value.dump());
      config.trusted_network = value;
    } else if (key == "failure_timeout") {
      require(value.is_number() && value >= 0.01 && value <= 1e6, key,
              " must be from 0.01 to 1000000 seconds, got ", value.dump());
      config.target.failure_timeout =
          std::chrono::milliseconds(std::llround(value.get<double>() * 1000));
    } else {
      fail(Code::invalid_argument, "\"weft\" has no setting ", quote(key),
           "; it has trusted_network and failure_timeout");
    }
  }
}

}  // namespace

ClusterConfig parse_cluster_file(std::string_view text, const std::string& source) try {
  const Json file = parse_json(text);
  ClusterConfig config{.target = {.cluster = cluster_in(file)}};
  const Tasks checked(config.target.cluster);
  if (file.contains("task") && !file["task"].empty()) read_task(file["task"], config);
  if (file.contains("weft")) read_settings(file["weft"], config);
  return config;
} catch (const Error& error) {
  fail(error.code(), source, ": ", error.message());
}

std::string cluster_file_text(const ClusterConfig& config) {
  Json file{{"cluster", config.target.cluster}};
  if (!config.job.empty()) file["task"] = {{"type", config.job}, {"index", config.task}};
  file["weft"] = {
      {"trusted_network", config.trusted_network},
      {"failure_timeout", std::chrono::duration<double>(config.target.failure_timeout).count()}};
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weft

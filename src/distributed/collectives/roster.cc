// The first rank's task holds a table with a row for each rank. Each keeps writing a random ticket
// of its own there, and a hash of all the tickets that it last saw. When the hashes are equal,
// every rank has seen every other's present ticket, so no row is left from a process that has gone.

#include "distributed/collectives/roster.h"

#include <farmhash.h>

#include <random>
#include <thread>

#include "formats/files.h"
#include "weft/init.h"

namespace weft {
namespace {

using namespace std::chrono_literals;

enum Column { ticket_column, seen_column, route_column, columns };

// Writes this rank's row, and gives the table.
Step connect_to_roster(const Ranks& ranks) {
  Graph graph;
  const auto on = graph.device(ranks.tasks[0].name);
  const Variable roster = graph.variable(cat("roster_of_", ranks.size()), {ranks.size(), columns},
                                         init::zeros(), {i64});
  const Value row = graph.input("row", i64, {columns});
  const Value own = graph.constant(Tensor::scalar(ranks.own));
  const auto after =
      graph.after({graph.effect("ResourceScatterUpdate", {roster.handle(), own, row})});
  return Session(graph, ranks.session).prepare({.feeds = {row}, .fetches = {roster.read()}});
}

}  // namespace

Agreement meet(const Ranks& ranks, Route offered, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::random_device entropy;
  const std::int64_t ticket = std::uniform_int_distribution<std::int64_t>(1)(entropy);
  std::int64_t seen = 0;
  std::optional<Step> exchange;
  std::string obstacle;
  for (auto pause = 1ms;; pause = std::min(pause * 2, 50ms)) {
    try {
      if (!exchange) exchange = connect_to_roster(ranks);
      const Tensor table = (*exchange)({Tensor::of<std::int64_t>({ticket, seen, int(offered)})})[0];
      const auto cell = [&](int rank, Column column) {
        return table.data<std::int64_t>()[rank * columns + column];
      };
      std::string tickets;
      for (int rank = 0; rank < ranks.size(); ++rank)
        tickets += cat(cell(rank, ticket_column), ' ');
      seen = static_cast<std::int64_t>(util::Fingerprint64(tickets));
      Route route = offered;
      bool is_complete = true;
      obstacle = "still waiting for";
      for (int rank = 0; rank < ranks.size(); ++rank) {
        route = std::min(route, Route(cell(rank, route_column)));
        if (cell(rank, seen_column) == seen) continue;
        is_complete = false;
        obstacle += ' ' + ranks.tasks[rank].name;
      }
      if (is_complete) return {seen, route};
    } catch (const Error& error) {
      if (!is_task_failure(error)) throw;
      exchange.reset();
      obstacle = error.message();
    }
    if (std::chrono::steady_clock::now() > deadline) {
      fail(Code::unavailable, "the group did not form within ", timeout.count() / 1000.0,
           " s: ", obstacle);
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace weft

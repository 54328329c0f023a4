#include "support/relay.h"

#include "support/local_cluster.h"

namespace weft::test {

TEST_CASE("a task answers through a relay, until that stalls") {
  const Server server({.job = "ps", .address = "127.0.0.1:0", .credentials = plaintext});
  Relay relay(server.address());
  CHECK(task_status(relay.address(), plaintext).name == ps0);
  relay.stall();
  CHECK_THROWS_WITH(task_status(relay.address(), plaintext, 200ms), Catch::Contains("silent"));
}

}  // namespace weft::test

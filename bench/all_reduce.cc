// A 100 MB all-reduce as a step of weft's, and as a bare call of Gloo, taking turns.
//
//   weft launch --workers 2 --replicas -- all_reduce [encrypted]

#include <gloo/allreduce.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>
#include <weft/group.h>
#include <weft/weft.h>

#include <cstdio>

#include "timing.h"

using namespace weft;

constexpr std::int64_t count = 25'000'000;

[[gnu::optimize("O3")]] void add(void* sum, const void* a, const void* b, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i)
    static_cast<float*>(sum)[i] = static_cast<const float*>(a)[i] + static_cast<const float*>(b)[i];
}

// Gloo's later versions keep the store.
template <class Context, class Store, class Device>
void connect(Context& context, const std::shared_ptr<Store>& store, Device device) {
  if constexpr (requires { context.connectFullMesh(store, device); }) {
    context.connectFullMesh(store, device);
  } else {
    context.connectFullMesh(*store, device);
  }
}

int main(int argc, char**) try {
  const char* const cluster = std::getenv("WEFT_LAUNCHED");
  if (!cluster) throw std::runtime_error("start it by \"weft launch --replicas\"");
  const Group group({.always_encrypt = argc > 1});
  Graph g;
  const Value x = g.input("x", f32, {count});
  const Step step = Session(g, {.threads = 1}).prepare({{x}, {group.all_reduce(x)}});

  const auto context = std::make_shared<gloo::rendezvous::Context>(group.rank(), group.size());
  connect(
      *context,
      std::make_shared<gloo::rendezvous::FileStore>(std::filesystem::path(cluster).parent_path()),
      gloo::transport::tcp::CreateDevice({"127.0.0.1"}));
  const Tensor input(f32, {count}), output(f32, {count});
  const auto bare = [&] {
    gloo::AllreduceOptions options(context);
    options.setInput(input.data<float>().data(), count);
    options.setOutput(output.data<float>().data(), count);
    options.setReduceFunction(add);
    gloo::allreduce(options);
  };

  std::vector<double> ours, theirs;
  for (int round = 0; round < 31; ++round) {
    ours.push_back(milliseconds_of([&] { step({input}); }));
    theirs.push_back(milliseconds_of(bare));
  }
  if (group.rank() > 0) return 0;
  std::printf("%d ranks: Gloo %.1f ms, weft %.1f ms, %.2f of Gloo's time\n", group.size(),
              median(theirs), median(ours), median(ours) / median(theirs));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

#include "devices/gpu/on_stand_in.h"
#include "svm/problems.h"

namespace weft::testing {
namespace {

TEST_CASE_METHOD(OnStandIn,
                 "an SVM trains and predicts on the GPU as on the CPU, dense and sparse") {
  const svm::Data data = test::clouds(60, 2, GENERATE(6, 60));
  const svm::Model expected = svm::train(data, {.session = on_cpu}),
                   actual = svm::train(data, {.session = on_gpu});
  CHECK(!take_counts().empty());
  CHECK(test::objective_of(actual) == Approx(test::objective_of(expected)));
  CHECK(svm::predict(actual, data.rows, {.session = on_gpu}).values ==
        svm::predict(expected, data.rows, {.session = on_cpu}).values);
}

}  // namespace
}  // namespace weft::testing

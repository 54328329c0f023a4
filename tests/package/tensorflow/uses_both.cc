// weft saves a model, and then TensorFlow and weft each open it.

#include <tensorflow/c/c_api.h>
#include <weft/cluster.h>
#include <weft/weft.h>

#include <iostream>

using namespace weft;

int main() {
  Graph g;
  const Variable seven = g.variable("seven", Tensor::scalar(7.0f));
  // TensorFlow exports its own gRPC too.
  const Server task({.address = "127.0.0.1:0", .credentials = {.insecure = true}});
  const Target target{{{"worker", {task.address()}}}, {.insecure = true}};
  Session(g, {.target = target}).save("model", {.outputs = {{"seven", seven}}});

  TF_Status* status = TF_NewStatus();
  const char* tag = "serve";
  TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), nullptr, "model", &tag, 1, TF_NewGraph(),
                               nullptr, status);
  std::cerr << TF_Message(status);
  return TF_GetCode(status) == TF_OK && Model("model")({})["seven"].item<float>() == 7 ? 0 : 1;
}

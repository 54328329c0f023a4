#pragma once

// The host functions of the ops on matrices, for complex numbers. They compute in c128.

#include "graph/op/host_call.h"

namespace weft::linalg {

Tensors complex_solve(const HostCall& op);
Tensors complex_inverse(const HostCall& op);
Tensors complex_determinant(const HostCall& op);
Tensors complex_log_determinant(const HostCall& op);
Tensors complex_lu(const HostCall& op);
Tensors complex_cholesky(const HostCall& op);
Tensors complex_qr(const HostCall& op);
Tensors hermitian_eigen(const HostCall& op);
Tensors complex_svd(const HostCall& op);
// Of real matrices too. The values ascend in magnitude.
Tensors general_eigen(const HostCall& op);

}  // namespace weft::linalg

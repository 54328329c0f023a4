target_sources(test_devices_gpu_kernels PRIVATE
  devices/gpu/kernels/comparison.cc devices/gpu/host_grid.cc devices/gpu/host_runner.cc)

# The RTL with other parameters. Verilator lints each as it builds it.
weft_simulate_accelerator(wide -GK=5 -GINPUTS=1 -GOUTPUTS=2 -GMAX_OUTPUTS=64)
weft_simulate_accelerator(pointwise -GK=1 -GINPUTS=5 -GOUTPUTS=1)
target_link_libraries(test_devices_fpga PRIVATE
  weft_fpga_driver weft_rtl_accelerator weft_rtl_wide weft_rtl_pointwise)
add_dependencies(test_devices_fpga weft_fpga weft_cli)
set_tests_properties(devices_fpga PROPERTIES LABELS fpga)

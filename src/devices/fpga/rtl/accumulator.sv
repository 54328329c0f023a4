// Adds up each output's sums over the passes, in block RAM. It takes two clocks.
module accumulator #(
    parameter int LANES = 3,
    parameter int MAX_OUTPUTS = 1024
) (
    input logic clk,
    input logic reset,
    input logic advance,
    input logic is_valid,
    input logic is_first_pass,
    input logic is_last_pass,
    input logic is_last_of_pass,
    input logic [LANES*48-1:0] sums,
    output logic has_totals,
    output logic [LANES*48-1:0] totals
);
  logic [LANES*48-1:0] memory[MAX_OUTPUTS];
  logic [$clog2(MAX_OUTPUTS)-1:0] address, held_address;
  logic [LANES*48-1:0] stored, held_sums, added;
  logic held_valid, held_first, held_last;
  // With one output to a pass, the memory is read in the very clock in which it is written.
  logic is_stale;

  wire [LANES*48-1:0] earlier = held_first ? 0 : is_stale ? totals : stored;
  for (genvar i = 0; i < LANES; i++) begin : lane
    assign added[i*48+:48] = earlier[i*48+:48] + held_sums[i*48+:48];
  end

  always_ff @(posedge clk) begin
    if (advance) stored <= memory[address];
    if (advance && held_valid) memory[held_address] <= added;
  end

  always_ff @(posedge clk) begin
    if (reset) begin
      {address, held_valid, has_totals} <= 0;
    end else if (advance) begin
      if (is_valid) address <= is_last_of_pass ? 0 : address + 1;
      is_stale <= held_valid && held_address == address;
      {held_valid, held_first, held_last} <= {is_valid, is_first_pass, is_last_pass};
      held_address <= address;
      held_sums <= sums;
      has_totals <= held_valid && held_last;
      totals <= added;
    end
  end
endmodule

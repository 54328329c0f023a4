// Gathers the next pass's weights from their stream while the present ones are in use.
module weight_loader #(
    parameter int BITS = 1008
) (
    input logic clk,
    input logic reset,
    input logic [63:0] tdata,
    input logic tvalid,
    output logic tready,
    output logic is_full,
    input logic swap,
    output logic [BITS-1:0] weights
);
  localparam int BEATS = (BITS + 63) / 64;

  logic [BITS-1:0] shadow;
  logic [15:0] count;
  assign is_full = count == 16'(BEATS);
  assign tready = !is_full;

  always_ff @(posedge clk) begin
    if (reset || swap) count <= 0;
    else if (tvalid && tready) count <= count + 1;
    if (swap) weights <= shadow;
  end

  for (genvar i = 0; i < BEATS; i++) begin : beat
    localparam int USED = BITS - 64 * i < 64 ? BITS - 64 * i : 64;
    always_ff @(posedge clk) if (tvalid && count == 16'(i)) shadow[64*i+:USED] <= tdata[USED-1:0];
  end
endmodule

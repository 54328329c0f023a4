// Scales a total to 16 bits, with rounding and saturation, and applies nothing, ReLU or a table to it.
// It takes three clocks.
module activation (
    input logic clk,
    input logic advance,
    // The total is multiplied by 2 ** (16 - shift), for a shift from 1 to 63.
    input logic [5:0] shift,
    input logic is_relu,
    input logic uses_table,
    input logic table_write,
    input logic [10:0] table_address,
    input logic [15:0] table_entry,
    input logic [47:0] total,
    output logic [15:0] result
);
  // By the scaled total's top 11 bits.
  logic [15:0] entries[2048];
  logic signed [63:0] doubled;
  logic [15:0] scaled, looked_up, rectified;

  wire fits = doubled[63:16] == 0 || &doubled[63:16];
  wire [15:0] floored = doubled[16:1];
  wire [15:0] rounded = floored == 16'h7fff ? floored : floored + 16'(doubled[0]);

  always_ff @(posedge clk) begin
    if (table_write) entries[table_address] <= table_entry;
    if (advance) begin
      doubled <= $signed({total, 16'b0}) >>> (shift - 6'd1);
      scaled <= fits ? rounded : doubled[63] ? 16'h8000 : 16'h7fff;
      looked_up <= entries[scaled[15:5]];
      rectified <= is_relu && scaled[15] ? 0 : scaled;
    end
  end

  assign result = uses_table ? looked_up : rectified;
endmodule

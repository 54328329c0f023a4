// Multiplies TAPS pairs of 16-bit numbers at once, and sums the products and a bias. The result comes
// 1 + ceil(log2(TAPS + 1)) clocks later.
module dot_product #(
    parameter int TAPS = 18
) (
    input logic clk,
    input logic advance,
    input logic [TAPS*16-1:0] pixels,
    input logic [TAPS*16-1:0] weights,
    input logic [47:0] bias,
    output logic [47:0] sum
);
  logic [(TAPS+1)*48-1:0] terms;

  for (genvar tap = 0; tap < TAPS; tap++) begin : multiplier
    logic signed [31:0] product;
    always_ff @(posedge clk) if (advance) product <= $signed(pixels[tap*16+:16]) * $signed(weights[tap*16+:16]);
    assign terms[tap*48+:48] = {{16{product[31]}}, product};
  end

  logic [47:0] held_bias;
  always_ff @(posedge clk) if (advance) held_bias <= bias;
  assign terms[TAPS*48+:48] = held_bias;

  adder_tree #(.N(TAPS + 1), .BITS(48)) tree (.clk, .advance, .terms, .sum);
endmodule

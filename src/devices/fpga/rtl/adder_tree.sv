// Sums N signed numbers with N - 1 adders, in ceil(log2 N) stages of one clock each.
module adder_tree #(
    parameter int N = 9,
    parameter int BITS = 48
) (
    input logic clk,
    input logic advance,
    input logic [N*BITS-1:0] terms,
    output logic [BITS-1:0] sum
);
  localparam int STAGES = $clog2(N);

  for (genvar s = 0; s <= STAGES; s++) begin : stage
    localparam int COUNT = (N + (1 << s) - 1) >> s;
    logic [BITS-1:0] partial[COUNT];
    for (genvar i = 0; i < COUNT; i++) begin : node
      if (s == 0) begin : leaf
        assign partial[i] = terms[i*BITS+:BITS];
      end else begin : inner
        logic [BITS-1:0] held;
        if (((2 * i + 1) << (s - 1)) < N) begin : pair
          always_ff @(posedge clk) if (advance) held <= stage[s-1].partial[2*i] + stage[s-1].partial[2*i+1];
        end else begin : odd
          always_ff @(posedge clk) if (advance) held <= stage[s-1].partial[2*i];
        end
        assign partial[i] = held;
      end
    end
  end

  assign sum = stage[STAGES].partial[0];
endmodule

// The maximum or the mean of windows of up to 8 x 8 that neither overlap nor leave a rest.
// It takes two clocks.
module pooling #(
    parameter int LANES = 3,
    parameter int MAX_WIDTH = 64
) (
    input logic clk,
    input logic reset,
    input logic advance,
    input logic [15:0] height, width,
    input logic [3:0] window_height, window_width,
    input logic is_mean,
    // The result is the maximum or the sum, times this over 2 ** 16.
    input logic [16:0] factor,
    input logic is_valid,
    input logic [LANES*16-1:0] values,
    output logic has_results,
    output logic is_last,
    output logic [LANES*16-1:0] results
);
  logic [15:0] y, x;
  logic [3:0] inner_y, inner_x;
  logic [$clog2(MAX_WIDTH)-1:0] column;
  logic is_whole, held_last;

  wire ends_row = x + 1 == width;
  wire ends_image = ends_row && y + 1 == height;
  wire ends_across = inner_x + 1 == window_width;
  wire ends_down = inner_y + 1 == window_height;

  always_ff @(posedge clk) begin
    if (reset) begin
      {y, x, inner_y, inner_x, column, is_whole, has_results} <= 0;
    end else if (advance) begin
      if (is_valid) begin
        x <= ends_row ? 0 : x + 1;
        inner_x <= ends_across ? 0 : inner_x + 1;
        if (ends_across) column <= ends_row ? 0 : column + 1;
        if (ends_row) y <= ends_image ? 0 : y + 1;
        if (ends_row) inner_y <= ends_down ? 0 : inner_y + 1;
      end
      {is_whole, held_last} <= {is_valid && ends_across && ends_down, ends_image};
      {has_results, is_last} <= {is_whole, held_last};
    end
  end

  for (genvar i = 0; i < LANES; i++) begin : lane
    // What each window of the present row of windows has so far.
    logic [21:0] partial[MAX_WIDTH];
    logic signed [21:0] combined;
    logic signed [39:0] product;

    wire signed [21:0] value = {{6{values[i*16+15]}}, values[i*16+:16]};
    wire signed [21:0] earlier = partial[column];
    wire signed [21:0] next = inner_x == 0 && inner_y == 0 ? value :
                              is_mean ? earlier + value : earlier > value ? earlier : value;

    always_ff @(posedge clk) begin
      if (advance && is_valid) partial[column] <= next;
      if (advance) combined <= next;
      if (advance) product <= combined * $signed({1'b0, factor}) + 40'sd32768;
    end
    assign results[i*16+:16] = product[31:16];
    wire unused = &{product[39:32], product[15:0]};
  end
endmodule

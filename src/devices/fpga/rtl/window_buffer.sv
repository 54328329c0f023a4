// Turns a stream of pixels into a K x K window for each. K - 1 line registers delay the stream by whole
// rows, and the window cache shifts in one column a step, so each pixel is read once.
module window_buffer #(
    parameter int K = 3,
    parameter int BITS = 32,
    parameter int MAX_WIDTH = 64
) (
    input logic clk,
    input logic restart,
    input logic step,
    input logic [15:0] width,
    input logic [BITS-1:0] pixel,
    // Row by row. The newest pixel is the last.
    output logic [K*K*BITS-1:0] window
);
  localparam int PLACE_BITS = $clog2(MAX_WIDTH);

  // A line register is a ring in memory, so that its length can follow the image's width.
  logic [PLACE_BITS-1:0] place;
  always_ff @(posedge clk) begin
    if (restart) place <= 0;
    else if (step) place <= 16'(place) + 1 == width ? 0 : place + 1;
  end

  for (genvar age = 0; age < K; age++) begin : row
    logic [BITS-1:0] entering;
    logic [K*BITS-1:0] cache;
    if (age == 0) begin : newest
      assign entering = pixel;
    end else begin : older
      logic [BITS-1:0] line[MAX_WIDTH];
      assign entering = line[place];
      always_ff @(posedge clk) if (step) line[place] <= row[age-1].entering;
    end
    always_ff @(posedge clk) if (step) cache <= (K * BITS)'({entering, cache} >> BITS);
    assign window[(K-1-age)*K*BITS+:K*BITS] = cache;
  end
endmodule

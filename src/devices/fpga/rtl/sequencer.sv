// Follows the window through a job: through the image, for each pass over some input channels, for each
// group of output channels. Padding takes no clocks. Taps outside the image are masked, and a pass's
// first pixels push the last windows of the one before out of the buffer.
module sequencer #(
    parameter int K = 3
) (
    input logic clk,
    input logic reset,
    input logic start,
    input logic advance,
    input logic [15:0] height, width, out_height, out_width, passes, groups,
    input logic [3:0] pad_top, pad_left, stride_y, stride_x,
    input logic [31:0] pixel_count,
    input logic has_pixel,
    input logic has_weights,
    output logic takes_pixel,
    output logic takes_weights,
    output logic is_running,
    output logic step,
    // These describe the window that the last step left in the buffer.
    output logic is_output,
    output logic is_first_pass,
    output logic is_last_pass,
    output logic is_last_of_pass,
    output logic [K-1:0] rows_inside,
    output logic [K-1:0] columns_inside
);
  logic [31:0] pixels_left;
  // The rows and columns that must enter before the first window is whole.
  logic [3:0] lead_rows, lead_columns;
  logic [15:0] lead_x, y, x, out_y, out_x, pass, group;
  // How far the window is past the last place where a stride put an output.
  logic [3:0] phase_y, phase_x;

  wire is_leading = lead_rows != 0 || lead_columns != 0;
  wire needs_pixel = pixels_left != 0;
  wire needs_weights = !is_leading && x == 0 && y == 0;
  wire is_ready = is_running && advance && (has_weights || !needs_weights);
  wire ends_row = x + 1 == width;
  wire ends_pass = ends_row && y + 1 == height;
  wire ends_group = ends_pass && pass + 1 == passes;
  wire ends_stride_x = phase_x + 1 == stride_x;
  wire ends_stride_y = phase_y + 1 == stride_y;

  assign takes_pixel = is_ready && needs_pixel;
  assign step = is_ready && (has_pixel || !needs_pixel);
  assign takes_weights = step && needs_weights;

  always_ff @(posedge clk) begin
    if (reset) begin
      is_running <= 0;
    end else if (start) begin
      is_running <= 1;
      pixels_left <= pixel_count;
      lead_rows <= 4'(K - 1) - pad_top;
      lead_columns <= 4'(K - 1) - pad_left;
      {lead_x, y, x, out_y, out_x, pass, group, phase_y, phase_x} <= 0;
    end else if (step) begin
      if (needs_pixel) pixels_left <= pixels_left - 1;
      if (lead_columns != 0) begin
        lead_columns <= lead_columns - 1;
      end else if (lead_rows != 0) begin
        lead_x <= lead_x + 1 == width ? 0 : lead_x + 1;
        if (lead_x + 1 == width) lead_rows <= lead_rows - 1;
      end else begin
        x <= ends_row ? 0 : x + 1;
        phase_x <= ends_row || ends_stride_x ? 0 : phase_x + 1;
        out_x <= ends_row ? 0 : out_x + 16'(ends_stride_x);
        if (ends_row) begin
          y <= ends_pass ? 0 : y + 1;
          phase_y <= ends_pass || ends_stride_y ? 0 : phase_y + 1;
          out_y <= ends_pass ? 0 : out_y + 16'(ends_stride_y);
        end
        if (ends_pass) pass <= ends_group ? 0 : pass + 1;
        if (ends_group) group <= group + 1;
        if (ends_group && group + 1 == groups) is_running <= 0;
      end
    end
  end

  always_ff @(posedge clk) begin
    if (reset) begin
      is_output <= 0;
    end else if (advance) begin
      is_output <= step && !is_leading && phase_y == 0 && phase_x == 0 && out_y < out_height && out_x < out_width;
      is_first_pass <= pass == 0;
      is_last_pass <= pass + 1 == passes;
      is_last_of_pass <= out_y + 1 == out_height && out_x + 1 == out_width;
      // A place before the image wraps around to one far beyond it.
      for (int tap = 0; tap < K; tap++) begin
        rows_inside[tap] <= y + 16'(tap) - 16'(pad_top) < height;
        columns_inside[tap] <= x + 16'(tap) - 16'(pad_left) < width;
      end
    end
  end
endmodule

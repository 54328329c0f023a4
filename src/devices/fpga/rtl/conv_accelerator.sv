// Convolution, bias, activation and pooling of one tile of an image, in 16-bit fixed point.
// It does K x K x INPUTS x OUTPUTS multiplications a clock. See docs/fpga.md.
module conv_accelerator #(
    // The window's side, from 1 to 7, and how many channels go in and come out at once.
    parameter int K = 3,
    parameter int INPUTS = 2,
    parameter int OUTPUTS = 3,
    // Of a tile: its input's width, at least 64, and its number of outputs, at least 64.
    parameter int MAX_WIDTH = 64,
    parameter int MAX_OUTPUTS = 1024
) (
    input logic aclk,
    input logic aresetn,

    input logic [13:0] s_axil_awaddr, s_axil_araddr,
    input logic [31:0] s_axil_wdata,
    input logic [3:0] s_axil_wstrb,
    input logic s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    output logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid,
    output logic [1:0] s_axil_bresp, s_axil_rresp,
    output logic [31:0] s_axil_rdata,

    input logic [INPUTS*16-1:0] s_axis_pixel_tdata,
    input logic s_axis_pixel_tvalid,
    output logic s_axis_pixel_tready,

    input logic [63:0] s_axis_weight_tdata,
    input logic s_axis_weight_tvalid,
    output logic s_axis_weight_tready,

    output logic [OUTPUTS*16-1:0] m_axis_result_tdata,
    output logic m_axis_result_tvalid,
    // Ends each group of output channels.
    output logic m_axis_result_tlast,
    input logic m_axis_result_tready
);
  localparam int TAPS = K * K * INPUTS;
  localparam int FILTER_BITS = TAPS * 16 + 48;
  localparam int DOT_CLOCKS = 1 + $clog2(TAPS + 1);

  wire clk = aclk;
  wire reset = !aresetn;
  // Back-pressure holds the whole pipeline still.
  wire advance = !m_axis_result_tvalid || m_axis_result_tready;

  logic start, table_write, is_running;
  logic [31:0] clocks, busy_clocks;
  logic [7*32-1:0] settings;
  control #(.SETTINGS(7), .FACTS(5)) registers (
      .clk, .reset, .start, .settings, .table_write,
      .facts({busy_clocks, clocks, 31'b0, is_running, 16'(MAX_OUTPUTS), 16'(MAX_WIDTH),
              8'd1, 8'(OUTPUTS), 8'(INPUTS), 8'(K)}),
      .awaddr(s_axil_awaddr), .awvalid(s_axil_awvalid), .awready(s_axil_awready),
      .wdata(s_axil_wdata), .wstrb(s_axil_wstrb), .wvalid(s_axil_wvalid), .wready(s_axil_wready),
      .bresp(s_axil_bresp), .bvalid(s_axil_bvalid), .bready(s_axil_bready),
      .araddr(s_axil_araddr), .arvalid(s_axil_arvalid), .arready(s_axil_arready),
      .rdata(s_axil_rdata), .rresp(s_axil_rresp), .rvalid(s_axil_rvalid), .rready(s_axil_rready)
  );

  logic [15:0] height, width, out_height, out_width, passes, groups;
  logic [31:0] pixel_count;
  logic [3:0] pad_top, pad_left, stride_y, stride_x, pool_height, pool_width;
  logic [5:0] shift;
  logic [16:0] pool_factor;
  logic is_relu, uses_table, is_mean;
  assign {height, width} = settings[0*32+:32];
  assign {out_height, out_width} = settings[1*32+:32];
  assign {groups, passes} = settings[2*32+:32];
  assign pixel_count = settings[3*32+:32];
  assign {pad_top, pad_left, stride_y, stride_x} = settings[4*32+:16];
  assign {uses_table, is_relu, shift} = settings[5*32+:8];
  assign {is_mean, pool_factor, pool_height, pool_width} = settings[6*32+:26];
  wire unused = &{settings[4*32+16+:16], settings[5*32+8+:24], settings[6*32+26+:6]};

  logic step, has_weights, takes_weights, is_output, is_first_pass, is_last_pass, is_last_of_pass;
  logic [K-1:0] rows_inside, columns_inside;
  sequencer #(.K(K)) position (
      .clk, .reset, .start, .advance, .height, .width, .out_height, .out_width, .passes, .groups,
      .pad_top, .pad_left, .stride_y, .stride_x, .pixel_count,
      .has_pixel(s_axis_pixel_tvalid), .takes_pixel(s_axis_pixel_tready), .has_weights, .takes_weights,
      .is_running, .step, .is_output, .is_first_pass, .is_last_pass, .is_last_of_pass, .rows_inside, .columns_inside
  );

  logic [TAPS*16-1:0] window, padded;
  window_buffer #(.K(K), .BITS(INPUTS * 16), .MAX_WIDTH(MAX_WIDTH)) buffer (
      .clk, .restart(start), .step, .width, .pixel(s_axis_pixel_tdata), .window
  );
  for (genvar tap = 0; tap < K * K; tap++) begin : mask
    wire is_inside = rows_inside[tap/K] && columns_inside[tap%K];
    assign padded[tap*INPUTS*16+:INPUTS*16] = is_inside ? window[tap*INPUTS*16+:INPUTS*16] : 0;
  end

  logic [OUTPUTS*FILTER_BITS-1:0] filters;
  weight_loader #(.BITS(OUTPUTS * FILTER_BITS)) loader (
      .clk, .reset, .is_full(has_weights), .swap(takes_weights), .weights(filters),
      .tdata(s_axis_weight_tdata), .tvalid(s_axis_weight_tvalid), .tready(s_axis_weight_tready)
  );

  // What is known of a value travels beside it.
  logic [DOT_CLOCKS*4-1:0] marks;
  logic [2:0] activating;
  logic has_totals;
  always_ff @(posedge clk) begin
    if (reset) begin
      {marks, activating} <= 0;
    end else if (advance) begin
      marks <= {is_output, is_first_pass, is_last_pass, is_last_of_pass, marks[DOT_CLOCKS*4-1:4]};
      activating <= {has_totals, activating[2:1]};
    end
  end

  logic [OUTPUTS*48-1:0] sums, totals;
  logic [OUTPUTS*16-1:0] activated;
  for (genvar i = 0; i < OUTPUTS; i++) begin : lane
    dot_product #(.TAPS(TAPS)) products (
        .clk, .advance, .pixels(padded), .weights(filters[i*FILTER_BITS+:TAPS*16]),
        .bias(filters[i*FILTER_BITS+TAPS*16+:48]), .sum(sums[i*48+:48])
    );
    activation function_unit (
        .clk, .advance, .shift, .is_relu, .uses_table, .table_write, .table_address(s_axil_awaddr[12:2]),
        .table_entry(s_axil_wdata[15:0]), .total(totals[i*48+:48]), .result(activated[i*16+:16])
    );
  end

  accumulator #(.LANES(OUTPUTS), .MAX_OUTPUTS(MAX_OUTPUTS)) passes_added (
      .clk, .reset, .advance, .is_valid(marks[3]), .is_first_pass(marks[2]), .is_last_pass(marks[1]),
      .is_last_of_pass(marks[0]), .sums, .has_totals, .totals
  );

  pooling #(.LANES(OUTPUTS), .MAX_WIDTH(MAX_WIDTH)) pool (
      .clk, .reset, .advance, .height(out_height), .width(out_width), .window_height(pool_height),
      .window_width(pool_width), .is_mean, .factor(pool_factor), .is_valid(activating[0]), .values(activated),
      .has_results(m_axis_result_tvalid), .is_last(m_axis_result_tlast), .results(m_axis_result_tdata)
  );

  always_ff @(posedge clk) begin
    clocks <= reset ? 0 : clocks + 1;
    busy_clocks <= reset ? 0 : busy_clocks + 32'(advance && is_output);
  end
endmodule

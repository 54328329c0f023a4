// The AXI4-Lite slave. docs/fpga.md lists its registers. A write takes a whole word.
module control #(
    parameter int SETTINGS = 8,
    parameter int FACTS = 5
) (
    input logic clk,
    input logic reset,
    input logic [13:0] awaddr, araddr,
    input logic [31:0] wdata,
    input logic [3:0] wstrb,
    input logic awvalid, wvalid, bready, arvalid, rready,
    output logic awready, wready, bvalid, arready, rvalid,
    output logic [1:0] bresp, rresp,
    output logic [31:0] rdata,

    // Words 0 on can be read, word 16 starts a job, words 32 on are settings, and 2048 on the table.
    input logic [FACTS*32-1:0] facts,
    output logic start,
    output logic [SETTINGS*32-1:0] settings,
    output logic table_write
);
  localparam logic [1:0] OKAY = 0, SLVERR = 2;

  wire writes = awvalid && wvalid && !bvalid;
  wire is_whole_word = &wstrb && awaddr[1:0] == 0;
  wire stores = writes && is_whole_word;
  assign awready = writes;
  assign wready = writes;
  assign arready = !rvalid;
  assign start = stores && awaddr[13:2] == 16;
  assign table_write = stores && awaddr[13];

  always_ff @(posedge clk) begin
    bvalid <= !reset && (writes || (bvalid && !bready));
    if (writes) bresp <= is_whole_word ? OKAY : SLVERR;
    for (int i = 0; i < SETTINGS; i++) if (stores && awaddr[13:2] == 12'(32 + i)) settings[i*32+:32] <= wdata;

    rvalid <= !reset && (rvalid ? !rready : arvalid);
    if (arvalid && arready) begin
      {rdata, rresp} <= {32'b0, SLVERR};
      for (int i = 0; i < FACTS; i++) if (araddr == 14'(4 * i)) {rdata, rresp} <= {facts[i*32+:32], OKAY};
    end
  end
endmodule

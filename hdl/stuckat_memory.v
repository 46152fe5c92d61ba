// A block RAM of DEPTH rows, each of LANES words with lane 0 lowest. A row is read whole
// and written a word at a time. A row must not be read in the cycle in which it is written.
// Latency: 1 cycle; rd_data holds until the next read.
`default_nettype none

module stuckat_memory #(
    parameter integer BITS     = 16,   // width of a word
    parameter integer LANES    = 1,    // words in a row
    parameter integer DEPTH    = 256,  // rows
    parameter integer ROW_BITS = 8,    // width of a row address; bits above clog2(DEPTH) are ignored
    parameter         FILE     = ""    // $readmemh image, a row per line; "" for none
) (
    input  wire                  clk,
    input  wire                  wr_en,
    input  wire [15:0]           wr_lane,
    input  wire [BITS-1:0]       wr_data,
    input  wire                  rd_en,
    /* verilator lint_off UNUSED */
    input  wire [ROW_BITS-1:0]   wr_row,
    input  wire [ROW_BITS-1:0]   rd_row,
    /* verilator lint_on UNUSED */
    output reg  [LANES*BITS-1:0] rd_data
);
    localparam INDEX_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;

    (* no_rw_check *) reg [LANES*BITS-1:0] rows [0:DEPTH-1];

    generate
        if (FILE != "") begin : g_image
            initial $readmemh(FILE, rows);
        end
    endgenerate

    integer lane;
    always @(posedge clk) begin
        if (wr_en)
            for (lane = 0; lane < LANES; lane = lane + 1)
                if (wr_lane == lane[15:0]) rows[wr_row[INDEX_BITS-1:0]][lane*BITS +: BITS] <= wr_data;
        if (rd_en) rd_data <= rows[rd_row[INDEX_BITS-1:0]];
    end
endmodule

`default_nettype wire

// Counts the thresholds that an accumulator reaches, all at once. A ROM has a row for each unit: its thresholds, each
// of ACC_BITS + 1 bits so that one can be out of reach, and above them a bit that is 1 if its output falls.
// Latency: 3 cycles after `valid`: the ROM, the comparisons and the count.
// Python twin: stuckat.spec.fixedpoint.stages.Thresholding.
`default_nettype none

module stuckat_threshold #(
    parameter integer UNITS      = 4,   // rows of the ROM
    parameter integer UNIT_BITS  = 2,   // width of a unit's number
    parameter integer ACC_BITS   = 16,  // of the accumulator
    parameter integer THRESHOLDS = 3,   // in a row, up to 255
    parameter         FILE       = "",  // the ROM's $readmemh image
    parameter [3:0]   PART       = 6,   // the commands that the saboteur on the thresholds obeys
    parameter integer SLOTS      = 0    // faults that it holds; 0 removes it
) (
    input  wire                 clk,
    input  wire                 rst,     // with the next three, for the saboteurs alone
    input  wire                 cfg_valid,
    input  wire [207:0]         cfg_command,
    input  wire [7:0]           cfg_copy,
    input  wire                 valid,
    input  wire [UNIT_BITS-1:0] unit,
    input  wire [ACC_BITS-1:0]  acc,
    output reg  [7:0]           count,
    output reg                  falling
);
    localparam WORD_BITS = ACC_BITS + 1, ROW_WIDTH = THRESHOLDS * WORD_BITS + 1;
    localparam [ROW_WIDTH-1:0] NOTHING = 0;

    wire [ROW_WIDTH-1:0] row;

    stuckat_memory #(.BITS(ROW_WIDTH), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS), .FILE(FILE)) rom (
        .clk(clk), .wr_en(1'b0), .wr_row({UNIT_BITS{1'b0}}), .wr_lane(16'd0), .wr_data(NOTHING),
        .rd_en(valid), .rd_row(unit), .rd_data(row)
    );

    reg [UNIT_BITS-1:0] row_unit;
    wire [ROW_WIDTH-2:0] thresholds;

    always @(posedge clk) row_unit <= unit;

    stuckat_mask_saboteur #(
        .PART(PART), .BITS(WORD_BITS), .LANES(THRESHOLDS), .ROW_BITS(UNIT_BITS), .SLOTS(SLOTS)
    ) saboteur (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(row_unit), .fault_free(row[ROW_WIDTH-2:0]), .faulty(thresholds)
    );

    function [7:0] ones(input [THRESHOLDS-1:0] bits);
        integer n;
        begin
            ones = 8'd0;
            for (n = 0; n < THRESHOLDS; n = n + 1) ones = ones + {7'd0, bits[n]};
        end
    endfunction

    reg comparing, counting, falls;
    reg signed [WORD_BITS-1:0] value;
    reg [THRESHOLDS-1:0] reached;
    integer t;

    always @(posedge clk) begin
        comparing <= valid;
        counting  <= comparing;
        if (valid) value <= {acc[ACC_BITS-1], acc};
        if (comparing) begin
            for (t = 0; t < THRESHOLDS; t = t + 1)
                reached[t] <= value >= $signed(thresholds[t*WORD_BITS +: WORD_BITS]);
            falls <= row[ROW_WIDTH-1];
        end
        if (counting) begin
            count   <= ones(reached);
            falling <= falls;
        end
    end
endmodule

`default_nettype wire

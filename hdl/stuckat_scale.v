// (acc * multiplier + offset) / 2**shift, rounded, plus a zero point, and clamped. A ROM has a row for each unit:
// {offset, 6 bits of shift, multiplier}. Layer 0 is lowest in each per-layer parameter.
// Latency: 6 cycles after `valid`: the ROM, the product, the offset, the nudge, the shift and the clamp.
// Python twin: stuckat.spec.fixedpoint.stages.Rescaling.
`default_nettype none

module stuckat_scale #(
    parameter integer         LAYERS          = 1,
    parameter integer         LAYER_BITS      = 1,   // width of a layer's number
    parameter integer         UNITS           = 4,   // rows of the ROM
    parameter integer         UNIT_BITS       = 2,   // width of a unit's number
    parameter integer         ACC_BITS        = 24,
    parameter integer         MULTIPLIER_BITS = 16,  // with its sign
    parameter integer         OFFSET_BITS     = 1,   // with its sign
    parameter integer         SUM_BITS        = 41,  // as BITS in stuckat_round, for any product plus its offset
    parameter [32*LAYERS-1:0] ROUNDING        = 2,   // per layer: as in stuckat_round
    parameter [32*LAYERS-1:0] ZERO            = 0,   // per layer, signed: the zero point
    parameter [64*LAYERS-1:0] LOW             = 0,   // per layer, signed, 64 bits: the least result
    parameter [64*LAYERS-1:0] HIGH            = 255, // and the greatest
    parameter                 FILE            = ""   // the ROM's $readmemh image
) (
    input  wire                  clk,
    input  wire                  valid,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [UNIT_BITS-1:0]  unit,
    input  wire [ACC_BITS-1:0]   acc,
    output reg  [31:0]           result
);
    localparam ROW = OFFSET_BITS + 6 + MULTIPLIER_BITS;

    wire [ROW-1:0] row;

    stuckat_memory #(.BITS(ROW), .DEPTH(UNITS), .ROW_BITS(UNIT_BITS), .FILE(FILE)) rom (
        .clk(clk), .wr_en(1'b0), .wr_row({UNIT_BITS{1'b0}}), .wr_lane(16'd0), .wr_data({ROW{1'b0}}),
        .rd_en(valid), .rd_row(unit), .rd_data(row)
    );

    // Word n of each is as it was n cycles after `valid`.
    reg [5:1] steps;
    reg [6*LAYER_BITS-1:LAYER_BITS] layers;
    wire [31:0] rounded_layer = LAYERS > 1 ? {{(32 - LAYER_BITS){1'b0}}, layers[3*LAYER_BITS +: LAYER_BITS]} : 0;

    wire signed [MULTIPLIER_BITS-1:0] multiplier = row[MULTIPLIER_BITS-1:0];
    reg signed [ACC_BITS-1:0] factor;
    reg signed [ACC_BITS+MULTIPLIER_BITS-1:0] product;  // no wider, as in stuckat_mac_array
    reg signed [OFFSET_BITS-1:0] offset;
    reg [5:0] product_shift, sum_shift;
    reg [SUM_BITS-1:0] sum, scaled;
    wire [SUM_BITS-1:0] rounded;

    stuckat_round #(.BITS(SUM_BITS)) round (
        .clk(clk), .valid(steps[3]), .value(sum), .shift(sum_shift), .rounding(ROUNDING[32*rounded_layer +: 2]),
        .result(rounded)
    );

    // The zero point is taken from the bounds, so that the adder stands beside the comparisons and not before them.
    function [31:0] clamped(input [SUM_BITS-1:0] whole, input [LAYER_BITS-1:0] k);
        reg signed [63:0] wide, zero, low, high, least, most;
        integer n;
        begin
            wide = {{(64 - SUM_BITS){whole[SUM_BITS-1]}}, whole};
            {zero, low, high, least, most} = 0;
            for (n = 0; n < LAYERS; n = n + 1)
                if (n == 0 || k == n[LAYER_BITS-1:0]) begin
                    zero  = {{32{ZERO[32*n+31]}}, ZERO[32*n +: 32]};
                    low   = LOW[64*n +: 64];
                    high  = HIGH[64*n +: 64];
                    least = low - zero;
                    most  = high - zero;
                end
            clamped = wide < least ? low[31:0] : wide > most ? high[31:0] : wide[31:0] + zero[31:0];
        end
    endfunction

    always @(posedge clk) begin
        steps  <= {steps[4:1], valid};
        layers <= {layers[5*LAYER_BITS-1:LAYER_BITS], layer};
        if (valid) factor <= acc;
        if (steps[1]) begin
            product <= factor * multiplier;
            {offset, product_shift} <= row[ROW-1:MULTIPLIER_BITS];
        end
        if (steps[2]) begin
            /* verilator lint_off WIDTH */
            sum <= product + offset;
            /* verilator lint_on WIDTH */
            sum_shift <= product_shift;
        end
        if (steps[4]) scaled <= rounded;
        if (steps[5]) result <= clamped(scaled, layers[5*LAYER_BITS +: LAYER_BITS]);
    end
endmodule

`default_nettype wire

// (acc * multiplier + offset) / 2**shift, rounded, plus a zero point, and clamped. No constant can make it overflow.
// Layer 0 is lowest in each per-layer parameter.
// Latency: 6 cycles after `valid`: the constants, the product, the offset, the nudge, the shift and the clamp.
// Python twin: stuckat.spec.fixedpoint.stages.Rescaling.
`default_nettype none

module stuckat_scale #(
    parameter integer         LAYERS          = 1,
    parameter integer         LAYER_BITS      = 1,   // width of a layer's number
    parameter integer         ACC_BITS        = 24,  // of the accumulator
    parameter integer         MULTIPLIER_BITS = 16,  // of a multiplier, with its sign
    parameter integer         OFFSET_BITS     = 1,   // of an offset, with its sign
    parameter integer         SUM_BITS        = 42,  // holds twice any product plus any offset
    parameter [32*LAYERS-1:0] ROUNDING        = 2,   // per layer: as in stuckat_round
    parameter [32*LAYERS-1:0] ZERO            = 0,   // per layer, signed: the zero point
    parameter [64*LAYERS-1:0] LOW             = 0,   // per layer, signed, 64 bits: the least result
    parameter [64*LAYERS-1:0] HIGH            = 255  // and the greatest
) (
    input  wire                              clk,
    input  wire                              valid,
    input  wire        [LAYER_BITS-1:0]      layer,
    input  wire        [ACC_BITS-1:0]        acc,
    input  wire signed [MULTIPLIER_BITS-1:0] multiplier,  // these three: a cycle after valid
    input  wire        [5:0]                 shift,
    input  wire        [OFFSET_BITS-1:0]     offset,
    output reg         [31:0]                result
);
    localparam [31:0]  LONGEST_SHIFT = SUM_BITS < 64 ? SUM_BITS - 1 : 63;  // a longer one changes nothing more
    localparam integer WIDE = SUM_BITS > 64 ? SUM_BITS : 64;

    // Each stage is named by the number of cycles since `valid`, and both of these are indexed by it.
    localparam integer MULTIPLY = 1, OFFSET = 2, NUDGE = 3, SHIFT = 4, CLAMP = 5;
    reg [CLAMP:1] valid_at;
    reg [(CLAMP+1)*LAYER_BITS-1:LAYER_BITS] layers;
    wire [LAYER_BITS-1:0] nudge_layer = layers[NUDGE*LAYER_BITS +: LAYER_BITS];
    wire [LAYER_BITS-1:0] clamp_layer = layers[CLAMP*LAYER_BITS +: LAYER_BITS];
    wire [31:0] nudge_k = LAYERS > 1 ? {{(32 - LAYER_BITS){1'b0}}, nudge_layer} : 0;

    reg signed [ACC_BITS-1:0] factor;
    reg signed [ACC_BITS+MULTIPLIER_BITS-1:0] product;  // no wider, as in stuckat_mac_array
    reg signed [OFFSET_BITS-1:0] product_offset;
    reg [5:0] product_shift, sum_shift;
    reg [SUM_BITS-1:0] sum, scaled;
    wire [SUM_BITS-1:0] rounded;

    stuckat_round #(.BITS(SUM_BITS)) round (
        .clk(clk), .valid(valid_at[NUDGE]), .value(sum), .shift(sum_shift), .rounding(ROUNDING[32*nudge_k +: 2]),
        .result(rounded)
    );

    // The zero point is taken from the bounds, so that the adder stands beside the comparisons and not before them.
    function [31:0] clamped(input [SUM_BITS-1:0] value, input [LAYER_BITS-1:0] its_layer);
        reg signed [WIDE-1:0] wide, zero, low, high, least, most;
        integer n;
        begin
            wide = {{(WIDE - SUM_BITS){value[SUM_BITS-1]}}, value};
            {zero, low, high, least, most} = 0;
            for (n = 0; n < LAYERS; n = n + 1)
                if (n == 0 || its_layer == n[LAYER_BITS-1:0]) begin
                    zero  = {{(WIDE - 32){ZERO[32*n+31]}}, ZERO[32*n +: 32]};
                    low   = {{(WIDE - 64){LOW[64*n+63]}}, LOW[64*n +: 64]};
                    high  = {{(WIDE - 64){HIGH[64*n+63]}}, HIGH[64*n +: 64]};
                    least = low - zero;
                    most  = high - zero;
                end
            if (wide < least) clamped = low[31:0];
            else if (wide > most) clamped = high[31:0];
            else clamped = wide[31:0] + zero[31:0];
        end
    endfunction

    always @(posedge clk) begin
        valid_at <= {valid_at[CLAMP-1:1], valid};
        layers   <= {layers[CLAMP*LAYER_BITS-1:LAYER_BITS], layer};
        if (valid) factor <= acc;
        if (valid_at[MULTIPLY]) begin
            product        <= factor * multiplier;
            product_offset <= offset;
            product_shift  <= shift;
        end
        if (valid_at[OFFSET]) begin
            /* verilator lint_off WIDTH */
            sum <= product + product_offset;
            /* verilator lint_on WIDTH */
            sum_shift <= product_shift < LONGEST_SHIFT[5:0] ? product_shift : LONGEST_SHIFT[5:0];
        end
        if (valid_at[SHIFT]) scaled <= rounded;
        if (valid_at[CLAMP]) result <= clamped(scaled, clamp_layer);
    end
endmodule

`default_nettype wire

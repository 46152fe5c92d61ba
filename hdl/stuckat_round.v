// Divides a signed value by 2**shift and rounds it: it adds a nudge, and then floors.
// Latency: 1 cycle after `valid`. Python twin: stuckat.spec.fixedpoint.rounding.shift_right.
`default_nettype none

module stuckat_round #(
    parameter integer BITS = 40  // more than any shift, and holds the value with its nudge
) (
    input  wire            clk,
    input  wire            valid,
    input  wire [BITS-1:0] value,
    input  wire [5:0]      shift,
    input  wire [1:0]      rounding,  // 0 floor, 1 half up, 2 half even, 3 TFLite's double rounding
    output wire [BITS-1:0] result
);
    localparam [1:0] FLOOR = 0, HALF_EVEN = 2, DOUBLE = 3;
    localparam [BITS-1:0] ZERO = 0, ONE = 1, FIRST_HALF = ONE << 30;

    // Half up after 31 bits and then half away from zero is one rounding, with the first half moved away from zero.
    function [BITS-1:0] nudge(input [BITS-1:0] wide, input [5:0] dropped, input [1:0] mode);
        reg [BITS-1:0] step;
        begin
            step  = ONE << dropped;
            nudge = step >> 1;
            if (mode == FLOOR || dropped == 6'd0) nudge = ZERO;
            else if (mode == HALF_EVEN && (wide & step) == ZERO) nudge = nudge - ONE;
            else if (mode == DOUBLE && dropped > 6'd31) nudge = wide[BITS-1] ? nudge - FIRST_HALF : nudge + FIRST_HALF;
        end
    endfunction

    reg signed [BITS-1:0] nudged;
    reg [5:0] late_shift;

    always @(posedge clk)
        if (valid) begin
            nudged     <= value + nudge(value, shift, rounding);
            late_shift <= shift;
        end

    assign result = nudged >>> late_shift;
endmodule

`default_nettype wire

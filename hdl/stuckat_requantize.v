// Scales a signed value by 2**-SHIFT, rounds it, and fits it into OUT_BITS.
// Latency: none. Python twin: stuckat.fixedpoint.rounding.requantize.
`default_nettype none

module stuckat_requantize #(
    parameter integer IN_BITS  = 16,  // width of the wide value
    parameter integer OUT_BITS = 8,   // width of the result, from 1
    parameter integer SHIFT    = 4,   // bits dropped; negative shifts left
    parameter integer ROUNDING = 1,   // 0 floor, 1 half up, 2 half even
    parameter integer WRAP     = 0    // 0 saturate, 1 wrap
) (
    input  wire [IN_BITS-1:0]  value,
    output wire [OUT_BITS-1:0] result
);
    localparam LEFT  = SHIFT < 0 ? -SHIFT : 0;
    localparam RIGHT = SHIFT > 0 ? SHIFT : 0;
    localparam WIDE  = (IN_BITS + LEFT > RIGHT + OUT_BITS ? IN_BITS + LEFT : RIGHT + OUT_BITS) + 1;
    localparam [WIDE-1:0] ZERO = 0;
    localparam [WIDE-1:0] ONE  = 1;
    localparam [WIDE-1:0] HALF = (ONE << RIGHT) >> 1;
    localparam [OUT_BITS-1:0] MOST_POSITIVE = {OUT_BITS{1'b1}} >> 1;

    generate
        if (ROUNDING < 0 || ROUNDING > 2) begin : g_bad
            stuckat_error_ROUNDING_must_be_0_1_or_2 refuse ();
        end
    endgenerate

    wire [WIDE-1:0] wide = {{(WIDE - IN_BITS){value[IN_BITS-1]}}, value} << LEFT;

    // Rounding adds a nudge and floors. To even, a tie goes up only from an odd quotient.
    wire [WIDE-1:0] nudge = ROUNDING == 0 || RIGHT == 0 ? ZERO
                          : ROUNDING == 1 || wide[RIGHT] ? HALF : HALF - ONE;
    wire [WIDE-1:0] rounded = $signed(wide + nudge) >>> RIGHT;

    wire [WIDE-OUT_BITS:0] top = rounded[WIDE-1:OUT_BITS-1];
    wire fits = &top || ~|top;

    assign result = WRAP != 0 || fits ? rounded[OUT_BITS-1:0]
                  : rounded[WIDE-1] ? ~MOST_POSITIVE : MOST_POSITIVE;
endmodule

`default_nettype wire

// Scales a signed value by 2**-SHIFT, rounds it, and fits it into OUT_BITS. With RELU, a negative value gives 0.
// It floors first, and adds the rounding's 1 afterwards, so that no adder is wider than the result.
// Latency: 1 cycle after `valid`. Python twin: stuckat.spec.fixedpoint.stages.Narrowing.
`default_nettype none

module stuckat_requantize #(
    parameter integer IN_BITS  = 16,  // width of the wide value
    parameter integer OUT_BITS = 8,   // width of the result, from 1
    parameter integer SHIFT    = 4,   // bits dropped; negative shifts left
    parameter integer ROUNDING = 1,   // 0 floor, 1 half up, 2 half even
    parameter integer WRAP     = 0,   // 0 saturate, 1 wrap
    parameter integer RELU     = 0    // 1 to give 0 for a negative value
) (
    input  wire                clk,
    input  wire                valid,
    input  wire [IN_BITS-1:0]  value,
    output wire [OUT_BITS-1:0] result
);
    localparam FLOOR = 0, HALF_UP = 1, HALF_EVEN = 2;
    localparam LEFT  = SHIFT < 0 ? -SHIFT : 0;
    localparam RIGHT = SHIFT > 0 ? SHIFT : 0;
    localparam WIDE  = (IN_BITS + LEFT > RIGHT + OUT_BITS ? IN_BITS + LEFT : RIGHT + OUT_BITS) + 1;
    localparam [WIDE-1:0] HALF = ({{(WIDE - 1){1'b0}}, 1'b1} << RIGHT) >> 1;
    localparam [OUT_BITS-1:0] ZERO = 0, ONE = 1, MOST_POSITIVE = {OUT_BITS{1'b1}} >> 1;

    generate
        if (ROUNDING < FLOOR || ROUNDING > HALF_EVEN) begin : g_bad
            stuckat_error_ROUNDING_must_be_0_1_or_2 refuse ();
        end
    endgenerate

    wire [WIDE-1:0] wide = {{(WIDE - IN_BITS){value[IN_BITS-1]}}, value} << LEFT;
    wire [WIDE-RIGHT-OUT_BITS:0] top = wide[WIDE-1:RIGHT+OUT_BITS-1];

    // To even, a tie goes up only from an odd quotient.
    wire from_half = |(wide & HALF);
    wire past_half = |(wide & (HALF - 1'b1));
    wire should_round_up = ROUNDING != FLOOR && from_half && (ROUNDING == HALF_UP || past_half || wide[RIGHT]);

    reg [OUT_BITS-1:0] floored;
    reg round_up, fits, negative;

    always @(posedge clk)
        if (valid) begin
            floored  <= wide[RIGHT +: OUT_BITS];
            round_up <= should_round_up;
            fits     <= &top || ~|top;
            negative <= value[IN_BITS-1];
        end

    wire is_cut    = RELU != 0 && negative;
    wire saturates = WRAP == 0 && (!fits || floored == MOST_POSITIVE);
    wire [OUT_BITS-1:0] limit   = negative && !fits ? ~MOST_POSITIVE : MOST_POSITIVE;
    wire [OUT_BITS-1:0] rounded = floored + (round_up ? ONE : ZERO);
    wire [OUT_BITS-1:0] fitted  = saturates ? limit : rounded;

    assign result = is_cut ? ZERO : fitted;
endmodule

`default_nettype wire

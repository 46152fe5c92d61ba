// floor(value / DIVISOR) of a signed value, which must hold from `start` until the quotient
// has been used.
// Latency: `done` pulses with `start` for a power of two, else BITS + 1 cycles after it.
// Python twin: stuckat.spec.redundancy.scheme.Redundancy.mean.
`default_nettype none

module stuckat_divide #(
    parameter integer BITS    = 40,  // width of the value
    parameter integer DIVISOR = 3    // from 1
) (
    input  wire            clk,
    input  wire            rst,
    input  wire            start,
    input  wire [BITS-1:0] value,
    output wire            done,
    output wire [BITS-1:0] quotient
);
    localparam LOG = $clog2(DIVISOR);

    generate
        if (DIVISOR == 1 << LOG) begin : g_shift
            assign quotient = $signed(value) >>> LOG;
            assign done = start;
            wire unused = &{1'b0, clk, rst};
        end else begin : g_long_division
            localparam COUNT_BITS = $clog2(BITS + 2);
            localparam [31:0] STEPS = BITS + 1;
            localparam [31:0] DENOMINATOR = DIVISOR;

            // Below zero, floor(v / d) = ~(~v / d), and ~v is not negative.
            wire [BITS-1:0] invert = {BITS{value[BITS-1]}};
            reg [BITS-1:0] digits;  // the dividend leaves at the top as the quotient enters
            reg [LOG-1:0] remainder;
            reg [COUNT_BITS-1:0] steps;
            wire [LOG:0] trial = {remainder, digits[BITS-1]};
            wire subtracts = trial >= DENOMINATOR[LOG:0];

            always @(posedge clk) begin
                if (rst) steps <= 0;
                else if (start) steps <= STEPS[COUNT_BITS-1:0];
                else if (steps != 0) steps <= steps - 1'b1;

                if (start) begin
                    digits    <= value ^ invert;
                    remainder <= 0;
                end else if (steps > 1) begin
                    digits    <= {digits[BITS-2:0], subtracts};
                    remainder <= subtracts ? trial[LOG-1:0] - DENOMINATOR[LOG-1:0] : trial[LOG-1:0];
                end
            end

            assign quotient = digits ^ invert;
            assign done = steps == 1;
        end
    endgenerate
endmodule

`default_nettype wire

// The decision, from the last layer's accumulators, or other scores, as they arrive one by one.
// Sign: 1 where this accumulator is above zero. Argmax: the index of the largest so far, the
// lowest among equals, so it is final after the last one.
// Latency: 2 cycles after `valid`; `acc` and `last` must hold for both.
// Python twin: stuckat.spec.networks.network.Network.decide.
`default_nettype none

module stuckat_decide #(
    parameter integer BITS       = 40,  // width of a score
    parameter integer INDEX_BITS = 4,   // holds any output's index
    parameter integer DECISION   = 2    // 0 none, 1 sign, 2 argmax
) (
    input  wire                   clk,
    input  wire                   rst,
    input  wire                   valid,
    input  wire                   last,      // with valid: the pattern's last accumulator
    input  wire signed [BITS-1:0] acc,
    output reg  [INDEX_BITS-1:0]  decision
);
    localparam integer NONE = 0, SIGN = 1, ARGMAX = 2;
    localparam [INDEX_BITS-1:0] ZERO = 0, ONE = 1;

    generate
        if (DECISION < NONE || DECISION > ARGMAX) begin : g_bad
            stuckat_error_DECISION_must_be_0_1_or_2 refuse ();
        end else if (DECISION == ARGMAX) begin : g_argmax
            reg [INDEX_BITS-1:0] index;
            reg signed [BITS-1:0] best;
            reg updating, is_larger;

            always @(posedge clk) begin
                updating <= valid && !rst;
                if (valid) is_larger <= acc > best;
                if (rst) index <= ZERO;
                else if (updating) index <= last ? ZERO : index + ONE;
                if (updating && (index == ZERO || is_larger)) begin
                    best     <= acc;
                    decision <= index;
                end
            end
        end else begin : g_sign
            wire is_positive = !acc[BITS-1] && |acc;
            always @(posedge clk) if (valid) decision <= DECISION == SIGN && is_positive ? ONE : ZERO;
            wire unused = &{1'b0, rst, last};
        end
    endgenerate
endmodule

`default_nettype wire

// The decision, from the last layer's accumulators, or other scores, as they arrive one by one.
// Sign: 1 where this accumulator is above zero. Argmax: the index of the largest so far, the
// lowest among equals, so it is final after the last one.
// Latency: 2 cycles after `valid`; `acc` and `last` must hold for both. Python twin: Network.decide.
`default_nettype none

module stuckat_decide #(
    parameter integer BITS       = 40,
    parameter integer INDEX_BITS = 4,
    parameter integer DECISION   = 2    // 0 none, 1 sign, 2 argmax
) (
    input  wire                   clk,
    input  wire                   rst,
    input  wire                   valid,
    input  wire                   last,      // with valid: the pattern's last accumulator
    input  wire signed [BITS-1:0] acc,
    output reg  [INDEX_BITS-1:0]  decision
);
    localparam [INDEX_BITS-1:0] ZERO = 0, ONE = 1;

    generate
        if (DECISION < 0 || DECISION > 2) begin : g_bad
            stuckat_error_DECISION_must_be_0_1_or_2 refuse ();
        end else if (DECISION == 2) begin : g_argmax
            reg [INDEX_BITS-1:0] index;
            reg signed [BITS-1:0] best;
            reg judging, is_larger;

            always @(posedge clk) begin
                judging <= valid && !rst;
                if (valid) is_larger <= acc > best;
                if (rst) index <= ZERO;
                else if (judging) index <= last ? ZERO : index + ONE;
                if (judging && (index == ZERO || is_larger)) begin
                    best     <= acc;
                    decision <= index;
                end
            end
        end else begin : g_sign
            wire is_positive = !acc[BITS-1] && |acc;
            always @(posedge clk) if (valid) decision <= DECISION == 1 && is_positive ? ONE : ZERO;
            wire unused = &{1'b0, rst, last};
        end
    endgenerate
endmodule

`default_nettype wire

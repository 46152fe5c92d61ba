// The control that the copies share. It moves each of their results through the combiner, the divider and the
// last activation to the output, and restarts every copy after the last one.
//
// Its state is the vote on those of all that stuckat_controls keeps. If they are several, it also holds the copies at
// their start for as long as no input comes.
// Latency: 4 cycles from `result_valid` to `out_valid`, the divider's, and WAIT.
`default_nettype none

module stuckat_control #(
    parameter integer KEPT = 3,
    parameter integer WAIT = 0   // cycles that the last activation and the decision take past the usual 2
) (
    input  wire clk,
    input  wire rst,
    input  wire in_valid,
    input  wire in_ready,
    input  wire result_valid,   // by the copies' majority
    input  wire result_last,
    input  wire divided,
    input  wire out_ready,
    input  wire [KEPT*(8+WAIT)-1:0] states,
    output wire [8+WAIT-1:0] state,  // its own, before the vote
    output wire restart,        // to the copies
    output wire compare,        // the combiner's first step
    output wire take,           // its second, after which the copies let go of their results
    output wire start,          // of the divider and the decision
    output wire judge,          // with WAIT: 2 cycles before out_valid, for a decision on the outputs
    output wire out_valid,
    output wire out_last
);
    localparam BITS = 8 + WAIT;

    wire [BITS-1:0] voted;
    wire active, finished, busy;
    wire [WAIT:0] activating;
    wire [WAIT+1:0] moved = {activating, divided};
    wire sent = out_valid && out_ready;

    assign judge   = moved[WAIT];
    assign compare = result_valid && !busy;
    assign restart = rst || finished || (KEPT > 1 && !active && !in_valid);

    wire next_active   = (active && !finished) || (in_valid && in_ready);
    wire next_finished = take && result_last;
    wire next_busy     = compare || (busy && !sent);
    wire next_valid    = moved[WAIT+1] || (out_valid && !sent);
    wire next_last     = take ? result_last : out_last;

    wire [BITS-1:0] next = {next_active, next_finished, next_busy, compare, take, moved[WAIT:0], next_valid, next_last}
                         & {BITS{!rst}};

    (* keep_hierarchy = "yes" *)
    stuckat_register #(.BITS(BITS)) register (.clk(clk), .next(next), .state(state));

    generate
        if (KEPT == 1) begin : g_alone
            assign voted = states;
        end else begin : g_voted
            (* keep_hierarchy = "yes" *)
            stuckat_majority #(.COPIES(KEPT), .BITS(BITS)) vote (.votes(states), .result(voted));
        end
    endgenerate

    assign {active, finished, busy, take, start, activating, out_valid, out_last} = voted;
endmodule

`default_nettype wire

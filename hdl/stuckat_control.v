// The control of one output path. It moves each result of the copies through the combiner, the divider and the last
// activation to the output, and restarts its copies after the last one.
//
// It acts on the vote over the states of all PATHS, so a flipped bit has no effect and is gone in a cycle. If they are
// several, it also holds its copies at their start for as long as no input comes.
// Latency: 4 cycles from `result_valid` to `out_valid`, the divider's, and EXTRA_LATENCY.
`default_nettype none

module stuckat_control #(
    parameter integer PATHS         = 3,  // 1 or 3
    parameter integer EXTRA_LATENCY = 0,  // cycles that the last activation and the decision take past the usual 2
    parameter integer STATE_BITS    = 8 + EXTRA_LATENCY  // no other value works
) (
    input  wire                        clk,
    input  wire                        rst,
    input  wire                        in_valid,
    input  wire                        in_ready,
    input  wire                        result_valid,  // by the copies' majority
    input  wire                        result_last,
    input  wire                        divided,
    input  wire                        out_ready,
    input  wire [PATHS*STATE_BITS-1:0] states,
    output reg  [STATE_BITS-1:0]       state,         // its own, before the vote
    output wire                        restart,       // to the copies
    output wire                        rewind,        // to the last activation, between inferences
    output wire                        compare,       // the combiner's first step
    output wire                        take,          // its second, after which the copies drop their results
    output wire                        start,         // of the divider, and of a decision on the accumulators
    output wire                        decide,        // starts one on the outputs, 2 cycles before out_valid
    output wire                        out_valid,
    output wire                        out_last
);
    wire active;    // an inference has begun
    wire finished;  // its last result has just been taken
    wire busy;      // a result is on its way to the output
    wire [EXTRA_LATENCY:0] activating;
    wire [EXTRA_LATENCY+1:0] since_divided = {activating, divided};  // bit n: `divided` was high n cycles ago
    wire [STATE_BITS-1:0] voted;

    assign {active, finished, busy, take, start, activating, out_valid, out_last} = voted;

    assign decide  = since_divided[EXTRA_LATENCY];
    assign compare = result_valid && !busy;
    assign restart = rst || finished || (PATHS > 1 && !active && !in_valid);
    assign rewind  = rst || (out_last && !busy);

    wire sent = out_valid && out_ready;
    wire next_active   = (active && !finished) || (in_valid && in_ready);
    wire next_finished = take && result_last;
    wire next_busy     = compare || (busy && !sent);
    wire next_take     = compare;
    wire next_start    = take;
    wire next_valid    = since_divided[EXTRA_LATENCY+1] || (out_valid && !sent);
    wire next_last     = take ? result_last : out_last;

    wire [STATE_BITS-1:0] next = {next_active, next_finished, next_busy, next_take, next_start,
                                  since_divided[EXTRA_LATENCY:0], next_valid, next_last} & {STATE_BITS{!rst}};

    always @(posedge clk) state <= next;

    stuckat_majority #(.COPIES(PATHS), .BITS(STATE_BITS)) vote (.votes(states), .result(voted));
endmodule

`default_nettype wire

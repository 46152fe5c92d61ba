// stuckat_control, once or three times. Of three, each takes its next state from its own vote on all their states: a
// flipped bit has no effect and is gone in a cycle, and a bad gate is outvoted. Each has its own `restart`.
// The other outputs are the first one's.
// Latency: that of stuckat_control, which describes the ports.
`default_nettype none

module stuckat_controls #(
    parameter integer CONTROL_COPIES = 3,  // 1 or 3
    parameter integer EXTRA_LATENCY  = 0   // as in stuckat_control
) (
    input  wire                      clk,
    input  wire                      rst,
    input  wire                      in_valid,
    input  wire                      in_ready,
    input  wire                      result_valid,
    input  wire                      result_last,
    input  wire                      divided,
    input  wire                      out_ready,
    output wire [CONTROL_COPIES-1:0] restart,
    output wire                      compare,
    output wire                      take,
    output wire                      start,
    output wire                      decide,
    output wire                      out_valid,
    output wire                      out_last
);
    localparam integer STATE_BITS = 8 + EXTRA_LATENCY;

    wire [CONTROL_COPIES*STATE_BITS-1:0] states;

    /* verilator lint_off UNUSED */  // all but the first one's
    wire [CONTROL_COPIES-1:0] compares, takes, starts, decides, valids, lasts;
    /* verilator lint_on UNUSED */

    genvar n;
    generate
        for (n = 0; n < CONTROL_COPIES; n = n + 1) begin : g_control
            stuckat_control #(.CONTROL_COPIES(CONTROL_COPIES), .EXTRA_LATENCY(EXTRA_LATENCY)) control (
                .clk(clk), .rst(rst), .in_valid(in_valid), .in_ready(in_ready), .result_valid(result_valid),
                .result_last(result_last), .divided(divided), .out_ready(out_ready), .states(states),
                .state(states[n*STATE_BITS +: STATE_BITS]), .restart(restart[n]), .compare(compares[n]), .take(takes[n]),
                .start(starts[n]), .decide(decides[n]), .out_valid(valids[n]), .out_last(lasts[n])
            );
        end
    endgenerate

    assign compare   = compares[0];
    assign take      = takes[0];
    assign start     = starts[0];
    assign decide    = decides[0];
    assign out_valid = valids[0];
    assign out_last  = lasts[0];
endmodule

`default_nettype wire

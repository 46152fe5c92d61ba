// stuckat_control, once or three times. Of three, each takes its next state from its own vote on all their states: a
// flipped bit has no effect and is gone in a cycle, and a bad gate is outvoted. Each restarts its share of the copies.
// The other outputs are the first one's.
// Latency: that of stuckat_control, which describes the ports.
`default_nettype none

module stuckat_controls #(
    parameter integer KEPT = 3,  // 1 or 3
    parameter integer WAIT = 0
) (
    input  wire            clk,
    input  wire            rst,
    input  wire            in_valid,
    input  wire            in_ready,
    input  wire            result_valid,
    input  wire            result_last,
    input  wire            divided,
    input  wire            out_ready,
    output wire [KEPT-1:0] restart,
    output wire            compare,
    output wire            take,
    output wire            start,
    output wire            judge,
    output wire            out_valid,
    output wire            out_last
);
    localparam BITS = 8 + WAIT;

    wire [KEPT*BITS-1:0] states;
    wire [KEPT*6-1:0] outputs;

    genvar n;
    generate
        for (n = 0; n < KEPT; n = n + 1) begin : g_kept
            stuckat_control #(.KEPT(KEPT), .WAIT(WAIT)) control (
                .clk(clk), .rst(rst), .in_valid(in_valid), .in_ready(in_ready), .result_valid(result_valid),
                .result_last(result_last), .divided(divided), .out_ready(out_ready), .states(states),
                .state(states[n*BITS +: BITS]), .restart(restart[n]), .compare(outputs[6*n + 5]),
                .take(outputs[6*n + 4]), .start(outputs[6*n + 3]), .judge(outputs[6*n + 2]),
                .out_valid(outputs[6*n + 1]), .out_last(outputs[6*n])
            );
        end
    endgenerate

    assign {compare, take, start, judge, out_valid, out_last} = outputs[5:0];
    wire unused = &{1'b0, outputs};
endmodule

`default_nettype wire

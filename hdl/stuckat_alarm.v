// Compares a design's streams with its checker's, and holds the alarm until reset.
// Latency: none, so that a wrong beat and the alarm come together. Python twin: stuckat.spec.checker.Checker.
`default_nettype none

module stuckat_alarm #(
    parameter integer BITS = 16  // of a beat
) (
    input  wire              clk,
    input  wire              rst,
    input  wire [1:0]        in_ready,   // of each pair: the design's lowest, then the checker's
    input  wire [1:0]        out_valid,
    input  wire [1:0]        out_last,
    input  wire [2*BITS-1:0] beats,
    input  wire              out_ready,
    input  wire              failing,    // the checker has found a fault in the inference that it works on
    input  wire              failed,     // with the last beat: it found one in that beat's inference
    output wire              alarm,
    output wire              flag        // with the last beat: anything was found in its inference
);
    wire wrong_beat = out_valid[1] && (^out_last || beats[BITS-1:0] != beats[2*BITS-1:BITS]);
    wire differs    = ^in_ready || ^out_valid || wrong_beat;
    reg held;      // the alarm has risen since the reset
    reg differed;  // the streams have differed in this inference

    assign alarm = !rst && (held || differs || failing);
    assign flag  = out_last[0] && (failed || differed || differs);

    always @(posedge clk) begin
        held     <= alarm;
        differed <= !rst && (differed || differs) && !(out_valid[0] && out_last[0] && out_ready);
    end
endmodule

`default_nettype wire
